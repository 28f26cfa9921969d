"""Plays the steps of a story again: as a twin without its spare checkpoints, or fewer of them to shorten a failure."""

import contextlib
import functools
from dataclasses import replace

from model.actors import Broken, demand
from model.actors.file_laws import demand_same
from model.actors.pinned.story import Story as PinnedStory
from model.actors.sight import Sight, read_git, read_tree, read_view
from model.actors.standbys import saves_a_file
from model.actors.story import Story
from model.actors.world import World, within_a_second


@contextlib.contextmanager
def new_world(stage, setting):
    world = World(stage, setting)
    try:
        yield world
    finally:
        world.unmount()


def check_twin(stage, setting, story):
    """A checkpoint changes no outcome, unless it saves a file. An unmount makes one too, so the twin stays mounted."""
    outcomes = story.outcomes
    used = {outcome.step.label for outcome in outcomes if outcome.step.kind != "checkpoint"}
    sights = [outcome.sight for outcome in outcomes]

    def is_needed_after(count):
        return count > 0 and not setting.pin and saves_a_file(sights[count - 1], sights[count:])

    with new_world(stage, setting) as world:
        earlier = Sight(None, {}, {}, read_tree(world.view))
        for number, (step, code, sight, ends_with_remount) in enumerate(outcomes, 1):
            is_needed = is_needed_after(number - 1)
            if not is_needed and (step.kind == "remount" or (step.kind == "checkpoint" and step.label not in used)):
                continue
            done = world.perform(replace(step, unmounted=step.unmounted and is_needed))
            # Git reads a file again only if it is as new as the index. So the clock decides whether it meets one
            # that has lost its bytes, and after that the two playings cannot be compared.
            has_lost_file = any(entry.text is None for entry in earlier.view.entries.values())
            if step.actor == "agent" and step.kind == "git" and done.code != code and has_lost_file:
                return
            if ends_with_remount and is_needed_after(number):
                world.remount()
            rule = "manual: without the spare checkpoints and unmounts"
            try:
                if done and step.actor == "stage":
                    demand(done.code == code, f"{rule}, a verb exits otherwise", f"{done.code}, not {code}: {done.err}")
                demand_same(
                    sight.workspace.entries, read_tree(world.workspace).entries, f"{rule}, the workspace differs"
                )
                within_a_second(functools.partial(_compare_view, world, step, earlier, sight, rule))
                earlier = sight
            except Broken as broken:
                del story.steps[number:]
                raise Broken(broken.rule, f"after the last step: {broken.details}") from None


def _compare_view(world, step, earlier, sight, rule):
    demand_same(sight.view.entries, read_view(world.view, earlier.view).entries, f"{rule}, the view differs")
    if step.kind in ("apply", "undo", "land"):
        demand_same(sight.workspace_git, read_git(world.git, world.workspace), f"{rule}, the workspace's git differs")
    if (step.kind == "git" and step.actor == "agent") or (step.actor != "stage" and sight.view_git != earlier.view_git):
        demand_same(sight.view_git, read_git(world.git, world.view), f"{rule}, the view's git differs")


def play(stage, setting, steps_for, with_twin=True):
    """Gives the Story, and what broke or None. `steps_for(story)` yields the steps."""
    try:
        with new_world(stage, setting) as world:
            story = (PinnedStory if setting.pin else Story)(world)
            for step in steps_for(story):
                story.take(step)
        story.said = ""
        if with_twin:
            check_twin(stage, setting, story)
    except Broken as broken:
        return story, broken
    return story, None


def shrink(stage, setting, story, broken):
    """Leaves out steps for as long as the same rule breaks."""
    with_twin = "spare checkpoints" in broken.rule

    def still_breaks(steps):
        nonlocal story, broken

        def checking_only_the_end(new):
            for number, step in enumerate(steps):
                new.is_checking = number >= len(steps) - 1
                if new.is_possible(step):
                    yield step

        shorter, found = play(stage, setting, checking_only_the_end, with_twin)
        if found and found.rule == broken.rule:
            story, broken = shorter, found
        return story is shorter

    still_breaks([replace(step, unmounted=False) for step in story.steps])
    size = max(len(story.steps) // 3, 1)
    while size:
        at = 0
        while at < len(story.steps) - 1:
            end = min(at + size, len(story.steps) - 1)
            if not still_breaks(story.steps[:at] + story.steps[end:]):
                at += size
        size //= 2
    return story, broken
