"""Making a stored agent again: `python -m drl_lib.course.shipping train NAME`, then `score NAME`.

They are two commands so that a GPU can do the first. The scores are those that a CPU gives.
"""

import json
from pathlib import Path

import typer

from drl_lib.agents import Random
from drl_lib.api import training as api
from drl_lib.api.presets import preset
from drl_lib.api.pretrained import STORED, load_quantized, save_quantized
from drl_lib.config.settings import suggest
from drl_lib.course.atari_scores import NOOP_MAX, NOOP_SCORES, SCORES
from drl_lib.course.provenance import get_provenance
from drl_lib.display.progress import progress_bar
from drl_lib.training.loop import Training
from drl_lib.training.recipe import Recipe
from drl_lib.training.run import Run
from drl_lib.training.supervisor import SLICE_SECONDS

SEED, SCORING_SEED = 100, 1_000
PLANS = {
    "pong": ("pong-long", (300_000, 600_000, 1_500_000)),
    "breakout": ("breakout-long", (80_000, 400_000, 2_000_000)),
    "seaquest": ("seaquest-long", (32_000, 320_000, 800_000)),
    "alien": ("alien", (51_200, 256_000, 1_024_000)),
    "halfcheetah": ("sac-halfcheetah", (8_000, 24_000)),
}
"""Each stored agent's preset, and the steps of its checkpoints before the last."""
GAMES, EARLIER_GAMES = 30, 10

app = typer.Typer(help=__doc__)


@app.command()
def train(name: str, out: Path = STORED) -> None:
    """Keep checkpoints of one unbroken run. Resuming would restart its games."""
    if name not in PLANS:
        raise ValueError(f"There is no stored agent {name!r}. {suggest(name, PLANS)}")
    if (out / name).exists():
        raise FileExistsError(f"{out / name} exists. Delete it first, or choose another --out.")
    preset_name, earlier = PLANS[name]
    origin, (agent, task, budget) = get_provenance(), preset(preset_name)
    training = Training(Recipe(agent=agent, task=task, seed=SEED), [SEED], budget)
    with progress_bar(agent.label, budget, runs=1, shown=True) as bar:
        for stage in *earlier, budget.total:
            while training.steps < stage:
                training.advance(SLICE_SECONDS, to_step=stage)
                bar.after(0)(training.get_progress())
            folder = out / name / str(training.steps)
            save_quantized(training.snapshot(0), folder)
            (folder / "origin.json").write_text(json.dumps(origin, indent=2), encoding="utf-8")


@app.command()
def score(name: str, out: Path = STORED) -> None:
    """Play fresh games at random, and with each checkpoint."""
    runs = sorted(map(load_quantized, (out / name).glob("*/")), key=lambda run: run.steps)
    if not runs:
        raise FileNotFoundError(f"{out / name} holds no checkpoints. Run `train {name}` first.")
    random = api.train(Random(), runs[0].task, steps=1, progress=False)
    scores = {0: random.evaluate(GAMES, SCORING_SEED).tolist()}
    for run in runs:
        games = GAMES if run is runs[-1] else EARLIER_GAMES
        scores[run.steps] = run.evaluate(games, SCORING_SEED).tolist()
    (out / name / SCORES).write_text(json.dumps(scores), encoding="utf-8")
    if runs[-1].task.is_atari:
        score_with_noop_starts(runs[-1], out / name)


def score_with_noop_starts(run: Run, directory: Path) -> None:
    """An agent that has memorised the opening of its game scores less from these starts."""
    task = run.task.replace(options={**run.task.options, "noop_max": NOOP_MAX})
    scores = {run.steps: run.evaluate(GAMES, SCORING_SEED, task=task).tolist()}
    (directory / NOOP_SCORES).write_text(json.dumps(scores), encoding="utf-8")


if __name__ == "__main__":
    app()
