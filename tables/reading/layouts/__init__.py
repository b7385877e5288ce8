"""From a sheet, however it is laid out, to a row per unit or per count."""

from bayestab.tables.reading.layouts.crosstabs import melted
from bayestab.tables.reading.layouts.long import widened
from bayestab.tables.reading.layouts.recognising import label_columns
from bayestab.tables.reading.layouts.tidy import tidy
from bayestab.tables.reading.options import Options
from bayestab.tables.reading.sheet import Records, Sheet


def records_of(sheet: Sheet, options: Options) -> Records:
    if options.occasion and options.value:
        return widened(sheet, options.occasion, options.value, options)
    if (depth := label_columns(sheet, options)) is not None:
        return melted(sheet, depth, options)
    return tidy(sheet, options)
