"""What Chapters 12 to 14 say about their stored studies on Atari."""

import pytest

from drl_lib.course import studies
from drl_lib.course.atari_scores import measured


def scores(results, **labels):
    return results.where(**labels).table.score


def random_play(game):
    return measured(game.lower())[0].mean()


def overlap(first, second):
    return first.min() < second.max() and second.min() < first.max()


def test_a_score_table_has_a_row_for_each_label_and_a_column_for_each_seed():
    results = studies.results("atari-agents")
    table = results.score_table("task", "credit", "agent")
    (run,) = results.where(task="Seaquest", credit="dfa", agent="DQN", seed=2).runs
    assert table.shape == (8, 4)
    assert table.loc[("Seaquest", "dfa", "DQN"), 2] == pytest.approx(run.scores.mean(), abs=0.05)


@pytest.mark.parametrize("game", ["Breakout", "Seaquest"])
def test_the_way_of_giving_credit_matters_and_the_target_does_not_show(game):
    results = studies.results("atari-agents", task=game)
    backprop, dfa = results.where(credit="backprop"), scores(results, credit="dfa")
    assert scores(backprop).min() > random_play(game)
    assert (dfa > scores(backprop).min()).sum() == {"Breakout": 0, "Seaquest": 1}[game]
    assert (dfa < random_play(game)).sum() >= 3
    assert overlap(scores(backprop, agent="DQN"), scores(backprop, agent="Deep SARSA"))


def test_the_modified_optimiser_leads_on_average_but_not_on_every_seed():
    results = studies.results("atari-optimiser")
    original, modified = (scores(results, settings=each) for each in ("original", "modified"))
    assert modified.mean() > original.mean() and overlap(original, modified)


def test_on_pong_only_dqn_has_begun_to_learn():
    results = studies.results("pong-agents")
    assert scores(results, agent="DQN, differences").min() > random_play("Pong") + 3
    for shown in ("differences", "frames"):
        policies = results.where(agent=f"Policy gradient, {shown}")
        assert scores(policies).max() < random_play("Pong") + 0.5
        never_win = [run.episodes.score.tail(100).max() == -21 for run in policies.runs]
        assert sum(never_win) == {"differences": 0, "frames": 2}[shown]
    assert max(len(run.episodes) for run in results.runs) < 8 * 33  # Eight games to an update.


def test_on_alien_all_beat_the_report_in_training_and_only_the_stack_keeps_its_lead():
    results = studies.results("alien-memory")
    assert min(run.episodes.score.tail(30).mean() for run in results.runs) > 210
    worst = results.score_table("agent").min(axis=1)
    assert worst.index[worst > random_play("Alien")].tolist() == ["Four frames"]
