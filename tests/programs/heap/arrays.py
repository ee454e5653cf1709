import numpy


def build():
    ones = numpy.ones(3_000_000)
    return ones, numpy.empty(5_000_000)


def scratch():
    return numpy.zeros(4_000_000).sum()


kept = build()
scratch()
