"""Train a preset until its evaluation passes a threshold. Prints the steps, or null on failure."""

import json
import sys

import drl_lib as drl

given = json.loads(sys.argv[1])
threshold = given["threshold"]
run = drl.train(
    given["preset"],
    seed=given["seed"],
    evaluation=drl.Evaluation(every=given["every"], episodes=given["episodes"], stop_at=threshold),
    progress=False,
)
print(json.dumps(run.steps if run.evaluation_history["mean"][-1] >= threshold else None))
