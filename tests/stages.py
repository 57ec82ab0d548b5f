"""The first stages of a run, chained without a result folder."""

from finedeme.io.inputs import read_study, recognise_inputs
from finedeme.painting import paint as painter
from finedeme.quality.check import check


def read(inputs, options, runtime):
    return read_study(recognise_inputs(inputs, options), options, runtime)


def paint(inputs, options, runtime):
    return painter.paint(*check(read(inputs, options, runtime), options, runtime), options, runtime)


def paint_recipients(inputs, options, runtime, recipients=None):
    return painter.paint_recipients(read(inputs, options, runtime), options, runtime, recipients)
