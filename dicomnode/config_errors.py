"""Mistakes in a configuration, in words that name the key and the fix. Values stay out: some are secrets."""

import difflib
import re
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any, get_args

from pydantic import BaseModel, ValidationError


def setting_keys(table: type[BaseModel], prefix: str = "") -> Iterator[str]:
    """Every table and key in dotted form, such as "peers" and "peers.results.numbering"."""
    for name, field in table.model_fields.items():
        yield prefix + name
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from setting_keys(kind, f"{prefix}{name}.")


def explain_syntax(error: tomllib.TOMLDecodeError, text: str) -> str:
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
    key = re.match(r"\s*([\w.-]+)\s*[=:]", line)
    if "overwrite" in str(error) or "twice" in str(error):
        fix = "Give each key and table once, and start each peer with [[peers]]."
    elif "\\" in line:
        fix = "Put text that has a backslash in 'single quotes'."
    elif not line.partition("#")[0].isascii():
        fix = 'Type the line again with plain spaces and "straight quotes".'
    else:
        fix = 'Write key = value, with text in "quotes", true or false in lower case, and # before a comment.'
    return f"{error}{f', near the key {key[1]}' if key else ''}. {fix}"


def explain_values(error: ValidationError, root: type[BaseModel]) -> str:
    mistakes = error.errors()
    places = [mistake["loc"] for mistake in mistakes]
    # A list whose only item is wrong is also reported as too short.
    causes = [
        mistake
        for mistake in mistakes
        if not any(place != mistake["loc"] and place[: len(mistake["loc"])] == mistake["loc"] for place in places)
    ]
    return "\n".join(f"  {_explain(mistake, list(setting_keys(root)))}." for mistake in causes)


def _explain(mistake: Mapping[str, Any], known: list[str]) -> str:
    place = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in mistake["loc"]).lstrip(".")
    key = re.sub(r"\[\d+]", "", place)
    is_table = any(other.startswith(f"{key}.") for other in known)
    match mistake["type"]:
        case "extra_forbidden":
            fix = f"there is no such key. {_suggestion(key, known)}"
        case "missing" | "too_short" if is_table:
            fix = f"add at least one [[{key}]] table"
        case "missing":
            fix = "this key is needed. Add it"
        case "tuple_type" if is_table:
            fix = f"start each with [[{key}]], in double brackets"
        case "model_type":
            fix = f"make this a table that starts with [{key}], in single brackets"
        case "tuple_type":
            fix = 'give a list, such as ["a", "b"]'
        case "string_type" | "path_type":
            fix = 'put the value in "quotes"'
        case "value_error":
            fix = str(mistake["ctx"]["error"]).rstrip(".")
        case _:
            fix = mistake["msg"].replace("Input should be", "the value must be")
    return f"{place}: {fix}" if place else fix


def _suggestion(key: str, known: list[str]) -> str:
    table, _, name = key.rpartition(".")
    siblings = [other.rpartition(".")[2] for other in known if other.rpartition(".")[0] == table]
    homes = [other.rpartition(".")[0] for other in known if other.endswith(f".{name}")]
    if homes:
        return f"Move it under {' or '.join(f'[{home}]' for home in homes)}".replace("[peers]", "[[peers]]")
    if close := difflib.get_close_matches(name.lower(), siblings, 1):
        return f"Did you mean {close[0]}? Correct or remove it"
    return f"Remove it, or use one of {', '.join(siblings)}"
