"""The records of a VCF that is text.

htslib is not used for these. It is several times slower, takes quadratic time over contigs that
the header leaves out, and refuses or ignores fields that are undeclared or not of their type.
"""

from collections.abc import Iterator

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import ABSENT, Losses
from finedeme.io.sites import Sites
from finedeme.io.text.table import read_chunks
from finedeme.io.vcf import tokens
from finedeme.io.vcf.header import VcfHeader
from finedeme.io.vcf.records import Records
from finedeme.limits import MAX_PLOIDY

CHUNK = 1 << 21
FEWEST_LINES = 16


def read_text(header: VcfHeader, keep_filtered: bool) -> Iterator[Records]:
    line, copies, last = header.lines + 1, 2, 0
    size = max(CHUNK, 4 * FEWEST_LINES * len(header.names))
    for text, ends in read_chunks(header.path, size, header.size):
        while (records := _parse(text, ends, line, copies, header, keep_filtered)) is None:
            copies *= 2
        if len(records.calls):
            written = np.count_nonzero(records.calls[-1] != ABSENT, axis=1)
            # Only the file's last line can lack its ending, and that one comes by itself.
            if ends[-1] == len(text) and written[-1] < (last or written.min()):
                raise InputError("the file is cut off in its last call", header.path, line)
            last = written[-1]
        yield records
        line += len(ends)


def _parse(
    text: Ints, ends: Ints, line: int, copies: int, header: VcfHeader, keep_filtered: bool
) -> Records | None:
    """None if a call has more than `copies` alleles."""
    samples = len(header.names)
    rows = min(len(ends), len(text) // samples + 1)
    calls = np.empty((rows, samples * copies), np.int16)
    unphased = np.zeros((rows, samples), np.uint8)
    # Pages that are never written to cost nothing.
    depths, sets = np.zeros((rows, samples), np.int32), np.zeros((rows, samples), np.int32)
    positions, words = np.empty(rows, np.int64), np.empty(len(text) + 1, np.uint8)
    found = np.zeros(tokens.COUNTERS, np.int64)
    fault, at, value = tokens.parse(
        text, ends, keep_filtered, copies, calls, unphased, depths, sets, positions, words, found
    )
    if fault == tokens.MORE_COPIES and copies < MAX_PLOIDY:
        return None
    if fault:
        cells = text[ends[at - 1] + 1 if at else 0 : ends[at]].tobytes().rstrip().split(b"\t")
        cause = _explain(fault, [cell.decode(errors="replace") for cell in cells], value, header)
        raise InputError(cause, header.path, line + at)
    n = found[tokens.KEPT]
    texts = words[: found[tokens.WORDS]].tobytes().decode(errors="replace").split("\t")[:-1]
    return Records(
        Sites.of(texts[0::3], positions[:n], texts[1::3], texts[2::3]),
        calls[:n].reshape(n, samples, copies)[..., : max(found[tokens.COPIES], 1)],
        unphased[:n].view(bool) if unphased[:n].any() else None,
        depths[:n] - 1 if found[tokens.WITH_DEPTHS] else None,
        sets[:n] if found[tokens.WITH_SETS] else None,
        Losses(failed=int(found[tokens.FAILED]), uncalled=int(found[tokens.UNCALLED])),
    )


def _explain(fault: int, cells: list[str], sample: int, header: VcfHeader) -> str:
    if len(cells) != (needed := len(header.names) + 9):
        return f"{len(cells)} columns, where the header has {needed}: cut off or damaged"
    if fault == tokens.BAD_POSITION:
        return f"the position {cells[1][:30]!r} is not a whole number"
    call = f"the call of {header.names[sample]}, {cells[9 + sample][:30]!r},"
    if fault == tokens.MORE_COPIES:
        return f"{call} is past the limit of {MAX_PLOIDY} alleles"
    if fault == tokens.UNLISTED_ALLELE:
        return f"{call} has an allele that ALT ({cells[4][:30]}) does not list"
    return f"{call} is cut off or damaged"
