"""The one training loop. It is the same for every agent and every task."""

import time
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np

from drl_lib.agents.base import State
from drl_lib.config.randomness import GlobalGenerators, Purpose, spawn
from drl_lib.envs import Timestep, make_envs
from drl_lib.storage.checkpoints import select_prefix
from drl_lib.training.callbacks import Callback, Progress
from drl_lib.training.evaluation import Evaluation, check_same_spaces, evaluate_policy, get_origins
from drl_lib.training.history import History, MetricsLog
from drl_lib.training.recipe import Budget, Recipe
from drl_lib.training.run import Run, without_replay

LOG_FRACTION, MAX_LOG_INTERVAL = 1 / 64, 10_000
"""Metrics are logged whenever the step count has grown by this fraction, or by so many steps."""


class Training:
    """A learner and its environments. Each seed is one of the learner's members."""

    def __init__(
        self,
        recipe: Recipe,
        seeds: Sequence[int],
        budget: Budget,
        earlier: Run | None = None,
        callbacks: Sequence[Callback] = (),
    ) -> None:
        self.recipe, self.seeds, self.budget, self.callbacks = recipe, seeds, budget, callbacks
        self.envs_per_seed = recipe.agent.envs_per_seed
        self.steps = earlier.steps if earlier else 0
        self.seconds = earlier.seconds if earlier else 0.0
        self.history = History(earlier.history if earlier else None)
        self.metrics = MetricsLog(len(seeds), earlier.metric_history if earlier else None)
        self.episodes = np.full(len(seeds), self.history.size)
        self.evaluations = (
            earlier.evaluation_history
            if earlier
            else {"step": np.zeros(0, int), "episode": np.zeros(0, int)}
            | {"mean": np.zeros(0), "std": np.zeros(0)}
        )
        self.best_state: State = earlier.best_state if earlier else {}
        self.completed: dict[int, Run] = {}
        self.next_log_step = 0.0
        self.is_between_steps = True
        """False if an exception has left a step half done."""
        self._start(earlier)

    def _start(self, earlier: Run | None) -> None:
        """Make the environments and the learner, and choose the first actions."""
        recipe, count = self.recipe, self.envs_per_seed
        # The step count is in the key, so a resumed run does not repeat its first episodes.
        env_seeds = [
            spawn(seed, Purpose.TRAINING_ENVS, self.steps, index)
            for seed in self.seeds
            for index in range(count)
        ]
        origins = get_origins(self.seeds[0], count, earlier.env_state, False) if earlier else ()
        self.envs, spaces = make_envs(recipe.task, env_seeds, origins=origins)
        with ExitStack() as on_error:
            on_error.callback(self.envs.close)
            self.spaces = earlier.spaces if earlier else spaces
            check_same_spaces(recipe.task, spaces, self.spaces)
            learner_seeds = [spawn(seed, Purpose.LEARNER) for seed in self.seeds]
            self.learner = recipe.agent.build(self.spaces, learner_seeds)
            if earlier:
                self.learner.set_state(earlier.get_resumable_state())
                self.learner.agent_state |= {k: v.copy() for k, v in earlier.agent_state.items()}
            elif recipe.start:
                recipe.start.initialize(self.learner, recipe.task.name)
            self.scores = np.zeros(self.envs.count)
            self.tick, self.start_ticks = 0, np.zeros(self.envs.count, dtype=int)
            self.generators = GlobalGenerators(spawn(self.seeds[0], Purpose.LEARNER, self.steps))
            with self.generators.activate():
                self.timestep = self.envs.reset()
                self.actions = self.learner.step(self.timestep)
            on_error.pop_all()

    @property
    def finished(self) -> bool:
        return len(self.completed) == len(self.seeds)

    def advance(self, seconds: float = np.inf, to_step: float = np.inf) -> None:
        """Train for about this long, or up to this step. Pauses have no effect on the result."""
        agent, task, evaluation = self.recipe.agent, self.recipe.task, self.recipe.evaluation
        task_shapes, agent_shapes = task.changes_rewards, agent.shapes_rewards
        start_time, deadline = time.perf_counter() - self.seconds, self.seconds + seconds
        last_step = self.budget.steps or np.inf
        with self.generators.activate():
            while self.seconds < deadline and self.steps < to_step and not self.finished:
                self.is_between_steps = False
                timestep = self.envs.step(self.actions)
                if task_shapes:
                    timestep = task.transform_timestep(self.timestep.observation, timestep)
                if agent_shapes:
                    timestep = self._shape_reward(timestep)
                self.timestep, self.actions = timestep, self.learner.step(timestep)

                self.tick += 1
                self.steps += self.envs_per_seed
                self.seconds = time.perf_counter() - start_time
                members = self._record_episodes(timestep)
                should_stop = evaluation and self._evaluate_if_due(evaluation)
                self.is_between_steps = True
                if self.steps >= self.next_log_step and self._log_metrics():
                    should_stop = True
                if should_stop or self.steps >= last_step:
                    members = list(range(len(self.seeds)))
                for member in members:
                    self.completed[member] = self.snapshot(member)

    def _shape_reward(self, timestep: Timestep) -> Timestep:
        arguments = self.timestep.observation, self.actions, timestep, self.learner.agent_state
        reward = np.asarray(self.recipe.agent.shape_reward(*arguments), dtype=float)
        if reward.shape != timestep.reward.shape or not np.isfinite(reward).all():
            raise ValueError(
                f"shape_reward should return finite numbers of shape {timestep.reward.shape}, and "
                f"it returned {reward!r:.80}."
            )
        return timestep._replace(reward=reward)

    def _record_episodes(self, timestep: Timestep) -> list[int]:
        """Log the episodes that have just finished. Return the members whose budget is spent."""
        self.scores += timestep.score
        rows = timestep.finished.nonzero()[0]
        if not len(rows):
            return []
        episode_budget, is_vectorized = self.budget.episodes, self.envs_per_seed > 1
        if episode_budget and is_vectorized:
            rows = rows[: episode_budget - self.history.size]
        members = rows // self.envs_per_seed if is_vectorized else rows
        infos = self.learner.get_episode_info(rows)
        lengths = self.tick - self.start_ticks[rows]
        self.history.add(members, self.steps, self.seconds, self.scores[rows], lengths, infos)
        self.scores[rows], self.start_ticks[rows] = 0.0, self.tick
        increments = np.bincount(members)[members] if is_vectorized else 1
        counts = self.episodes[members] = self.episodes[members] + increments
        if episode_budget not in counts.tolist():
            return []
        return members[counts == episode_budget].tolist()

    def _log_metrics(self) -> bool:
        """Return whether a callback asks to stop."""
        metrics = self.learner.collect_metrics()
        if metrics is None:
            return False
        self.next_log_step = self.steps + min(self.steps * LOG_FRACTION, MAX_LOG_INTERVAL)
        self.metrics.add({"step": self.steps, **metrics})
        results = [each(self.get_progress(), self.metrics.get_latest()) for each in self.callbacks]
        return any(result is True or result is np.True_ for result in results)

    def _evaluate_if_due(self, evaluation: Evaluation) -> bool:
        """Return whether to stop early."""
        record = self.evaluations
        counts = {"step": self.steps, "episode": int(self.episodes[0])}
        unit = evaluation.unit.removesuffix("s")
        previous = record[unit][-1] if len(record[unit]) else 0
        if counts[unit] // evaluation.every == previous // evaluation.every:
            return False
        scores = self._evaluate(evaluation)
        if scores.mean() > record["mean"].max(initial=-np.inf):
            env_state = {f"env/{name}": each for name, each in self.envs.get_state().items()}
            self.best_state = without_replay(self._get_state(0)) | env_state
        row = counts | {"mean": scores.mean(), "std": scores.std()}
        self.evaluations = {name: np.append(record[name], row[name]) for name in record}
        return evaluation.should_stop(self.evaluations["mean"])

    def _evaluate(self, evaluation: Evaluation) -> np.ndarray:
        """If no further instance can be opened, training closes its own, and then resumes."""
        task, seed = self.recipe.task, self.seeds[0]
        origins = get_origins(seed, self.envs_per_seed, self.envs.get_state(), is_frozen=True)

        def evaluate() -> np.ndarray:
            seed_sequence = spawn(seed, Purpose.CHECKPOINT_CHOICE, self.steps)
            return evaluate_policy(self.learner.policy, task, evaluation, seed_sequence, origins)

        try:
            return evaluate()
        except Exception:  # A simulator may raise anything. Any other error recurs below.
            if not task.is_user_env:
                raise
        run, generators = self.snapshot(0), self.generators
        self.envs.close()
        scores = evaluate()
        self._start(run)
        self.generators = generators  # It is the active one.
        return scores

    def _get_state(self, member: int) -> State:
        own = {f"agent/{name}": np.array(each) for name, each in self.learner.agent_state.items()}
        return self.learner.get_state(member) | own

    def snapshot(self, member: int) -> Run:
        """One member's run so far, which later training leaves unchanged."""
        if member in self.completed:
            return self.completed[member]
        env_state = self.envs.get_state()
        if len(self.seeds) > 1:  # Each member has one instance.
            env_state = {f"0/{k}": v for k, v in select_prefix(f"{member}/", env_state).items()}
        return Run(
            self.recipe.replace(seed=self.seeds[member]),
            self.spaces,
            self.steps,
            self.seconds,
            self.learner.device,
            self._get_state(member),
            self.history.get_columns(member),
            self.evaluations,
            self.best_state,
            self.metrics.get_columns(member),
            env_state,
        )

    def get_progress(self) -> Progress:
        counts = np.full(len(self.seeds), self.steps) if self.budget.steps else self.episodes
        return Progress(
            done=int(np.minimum(counts, self.budget.total).sum()),
            total=self.budget.total * len(self.seeds),
            unit=self.budget.unit,
            score=self.history.get_recent_score(),
            seed=self.seeds[0],
            run_name=f"{type(self.recipe.agent).__name__}-seed-{self.seeds[0]}",
        )

    def close(self) -> None:
        self.envs.close()
