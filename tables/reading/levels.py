"""From the cells of the variables' columns to levels, spelled one way."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping

from bayestab.tables.errors import InputError, listing
from bayestab.tables.patterns import Value
from bayestab.tables.reading.options import Options
from bayestab.tables.reading.sheet import Column, Records, Sheet, first, warn
from bayestab.tables.reading.spelling import MAYBE_UNOBSERVED, UNOBSERVED, key, text_of

_SPREADSHEET_ERROR = re.compile(r"#(div/0!|value!|ref!|name\?|num!|null!|spill!|calc!|#+)")


def read_values(records: Records, options: Options) -> list[list[Value]]:
    """For each variable, what each of its column's `values` says."""
    columns = {name: records.sheet.columns[i] for name, i in records.variables.items()}
    parts = {name: _parts(records.sheet, name, column, options) for name, column in columns.items()}
    free = {name: found for name, found in parts.items() if not options.levels_of(name)}
    spelling = _usual_spellings(records.sheet, columns, free, options)
    return [
        [
            _value([spelling[key(part)] for part in found] if name in free else found)
            for found in parts[name]
        ]
        for name in columns
    ]


def _value(levels: list[str]) -> Value:
    return frozenset(levels) if len(set(levels)) > 1 else next(iter(levels), None)


def _parts(sheet: Sheet, name: str, column: Column, options: Options) -> list[list[str]]:
    """The levels that each value allows, of which an unobserved value has none."""
    listed = options.levels_of(name)
    exact = set(listed)
    alike = Counter(map(key, listed))
    spelled = {key(level): level for level in listed if alike[key(level)] == 1}

    def refusal(i: int, message: str) -> InputError:
        return sheet.error(f"{column.texts[i]!r} in {name!r} {message}", first(column.codes == i))

    def levels(i: int) -> list[str]:
        text, folded = column.texts[i], column.keys[i]
        code = key(text_of(column.values[i])) if column.labels else folded
        if not text or {folded, code} & options.missing_keys:
            return []
        if text in exact or folded in spelled:
            return [text if text in exact else spelled[folded]]
        unused = not column.tally[i]
        if folded in UNOBSERVED or (unused and (listed or not column.order)):
            return []
        if folded in MAYBE_UNOBSERVED and not listed:
            if unused:
                return []
            raise refusal(i, "may mean unobserved. Give it as --missing, or list it in --levels.")
        if _SPREADSHEET_ERROR.fullmatch(folded):
            raise refusal(i, "is a spreadsheet's error. Correct it, or give it as --missing.")
        parts = [part.strip() for part in text.split("|")]
        if not listed:
            if any(key(part) in UNOBSERVED | options.missing_keys for part in parts):
                raise refusal(i, "is a set with a member that is no level. Write it as a|b.")
            return parts
        if any(part not in exact and key(part) not in spelled for part in parts):
            raise refusal(
                i,
                f"is not among the levels {listing(listed)}. Add it to --levels, or give it as "
                "--missing.",
            )
        return [part if part in exact else spelled[key(part)] for part in parts]

    return [levels(i) for i in range(len(column.values))]


def _usual_spellings(
    sheet: Sheet,
    columns: Mapping[str, Column],
    parts: Mapping[str, list[list[str]]],
    options: Options,
) -> dict[str, str]:
    """The commonest spelling of each level over all the variables, so that they align."""
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for name, found in parts.items():
        letters: dict[str, set[str]] = defaultdict(set)
        for levels, rows in zip(found, columns[name].tally.tolist(), strict=True):
            for level in levels:
                uses[key(level)][re.sub(r"^([+-]?\d+)(\.0*|,00?)$", r"\1", level)] += rows
                if len(level) == 1 and level.isalpha():
                    letters[key(level)].add(level)
        if merged := [sorted(both) for both in letters.values() if len(both) > 1]:
            warn(
                f"{sheet.source}: {listing(merged[0])} in {name!r} were read as one level. List "
                "both with --levels if they differ."
            )
    listed = {key(level): level for name in columns for level in options.levels_of(name)}
    return {k: listed.get(k) or max(sorted(used), key=used.__getitem__) for k, used in uses.items()}
