"""Bringing an earlier release's params.yaml and dvc.yaml up to date, with what the user made of them."""

from collections.abc import Iterator, MutableMapping
from pathlib import Path
from typing import Any

from cxrfusion.commands.edits import commented_text, detached, load_commented

_UP_TO_0_6 = {"ctgan.steps": 400, "ctgan.learning_rate": 0.002, "logistic.backbone": "resnet18", "logistic.size": 128}
_UP_TO_0_6 |= {"cgan.size": 64, "cgan.steps": 300, "cgan.batch_size": 16, "cgan.width": 8, "cgan.learning_rate": 0.003}
_UP_TO_0_6 |= {"stack.trees": 100, "stack.depth": 2, "stack.learning_rate": 0.07}
# Each default that has changed: the last release that had the old one, and that value.
_EARLIER_DEFAULTS = {name: ((0, 6, 0), value) for name, value in _UP_TO_0_6.items()}
_EARLIER_DEFAULTS["impute.replace_outliers"] = (0, 2, 0), True
_USERS_OWN = ("estimators", "tuning.space")  # mappings whose keys are hers to add and remove

Release = tuple[int, ...]


def release_of(pipeline: Any) -> Release:
    """The release that wrote a dvc.yaml. Those before 0.3.0 do not state it."""
    stated = [entry["release"] for entry in pipeline.get("vars", ()) if isinstance(entry, dict) and "release" in entry]
    if stated:
        return tuple(map(int, str(stated[0]).split(".")))
    return (0, 2, 1) if pipeline["stages"].get("plan", {}).get("always_changed") else (0, 2, 0)


def _carry(own: Any, new: MutableMapping[str, Any], release: Release, above: str = "") -> Iterator[tuple[str, str]]:
    """Put her values into `new`, and yield each key that is kept, added or given a new default."""
    for key in new:
        if key not in own:
            yield "added", above + key
    for key, value in own.items():
        name = above + str(key)
        last, earlier = _EARLIER_DEFAULTS.get(name, ((), None))
        if isinstance(value, dict) and isinstance(new.get(key), dict) and name not in _USERS_OWN:
            yield from _carry(value, new[key], release, f"{name}.")
        elif release <= last and value == earlier:
            yield "default", f"{name} is now {str(new[key]).lower()}, and was {str(value).lower()}"
        elif new.get(key, ...) != value:
            new[key] = detached(value)
            yield "kept", name


def _keep_tuned_gans(own: Any, new: MutableMapping[str, Any], found: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Values that she tuned when a GAN had one generator would make no sense for the other."""
    for name in ("ctgan", "cgan"):
        if ("added", f"{name}.generator") not in found:
            continue
        had = (_UP_TO_0_6.get(f"{name}.{key}", value) == value for key, value in own[name].items())
        if not all(had) or any(kind == "kept" and key.startswith(f"{name}.") for kind, key in found):
            new[name].update(detached(own[name]) | {"generator": "paper"})
            found = [(kind, key) for kind, key in found if not key.startswith(f"{name}.")]
            found.append(("kept", f"all of {name}, with the paper's generator"))
    return found


def upgraded_parameters(own: Path, template: Path, release: Release, current: Release) -> tuple[str | None, list[str]]:
    """The new file's text, or None if hers needs no change, and sentences that say what it differs in."""
    content, values = load_commented(template), load_commented(own)
    if not isinstance(values, dict) or "approaches" not in values:
        return None, [f"Kept your {own.name}, which is not cxrfusion's. This version's is {template}."]
    found = _keep_tuned_gans(values, content, list(_carry(values, content, release)))
    if release == current and all(kind == "kept" for kind, _ in found):
        return None, []
    openings = {"kept": "Kept your values of", "added": "Added", "default": "A default has changed:"}
    listed = {opening: [name for each, name in found if each == kind] for kind, opening in openings.items()}
    return commented_text(content), [f"{opening} {', '.join(names)}." for opening, names in listed.items() if names]


def upgraded_pipeline(own: Path, template: Path) -> tuple[str | None, list[str]]:
    """Like `upgraded_parameters`, for dvc.yaml. The stages, variables, plots and other keys that she has added stay."""
    content, earlier, kept = load_commented(template), detached(load_commented(own)), []
    ours = content["vars"][0]
    for entry in earlier.pop("vars", ()):
        if isinstance(entry, dict):
            entry.pop("release", None)
            ours["python"] = entry.pop("python", ours["python"])
        content["vars"] += [entry] * bool(entry)
    for key, entries in earlier.items():
        if key == "stages":
            kept = [name for name in entries if name not in content[key]]
            content[key].update({name: entries[name] for name in kept})
        elif key == "plots":
            content[key] += [entry for entry in entries if entry not in content[key]]
        else:
            content[key] = entries
    if content == load_commented(own):
        return None, []
    if content == load_commented(template):
        return template.read_text("utf-8"), []
    return commented_text(content), [f"Kept what you added to {own.name}{': ' * bool(kept)}{', '.join(kept)}."]
