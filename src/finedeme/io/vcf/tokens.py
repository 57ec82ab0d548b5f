"""The inner loop of reading a VCF's text."""

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.execution.jit import compiled, kernel
from finedeme.io.genotypes.haplotypes import ABSENT, MISSING
from finedeme.io.vcf.records import NO_SET

BAD_COLUMNS, BAD_POSITION, BAD_CALL, UNLISTED_ALLELE, MORE_COPIES = range(1, 6)
KEPT, WORDS, COPIES, FAILED, UNCALLED, WITH_DEPTHS, WITH_SETS, COUNTERS = range(8)
TAB, SPACE, HASH, COMMA, DOT, SLASH, ZERO, COLON, BAR = b"\t #,./0:|"
GT, DP, AD, PS, PSL, PASS = (
    int.from_bytes(word) for word in (b"GT", b"DP", b"AD", b"PS", b"PSL", b"PASS")
)
MOST_DEPTH = 1 << 30
MOST_ALLELES = (1 << 15) - 1
_U = np.uint64  # indexing with it skips the test for a negative index


@kernel
def parse(
    text: Ints,
    starts: Ints,
    ends: Ints,
    keep_filtered: bool,
    copies: int,
    calls: Ints,
    unphased: Ints,
    depths: Ints,
    sets: Ints,
    positions: Ints,
    words: Ints,
    found: Ints,
) -> tuple[int, int, int]:
    """Fill a row for each record that is kept. Returns any fault, with its line and sample.

    `depths` get one more than the depth. `words` get CHROM, ID and the alleles, each with a tab.
    """
    samples = unphased.shape[1]
    columns = np.empty(10, np.int64)
    for line in range(len(ends)):
        at, end = starts[line], ends[line]
        while end > at and text[end - 1] <= SPACE:
            end -= 1
        if end == at or text[at] == HASH:
            continue
        columns[0] = at
        for column in range(1, 10):
            while at < end and text[_U(at)] != TAB:
                at += 1
            at += 1
            columns[column] = at
        if end - at < 2 * samples - 1:
            return BAD_COLUMNS, line, 0

        word = 0
        for i in range(columns[6], columns[7] - 1):
            word = word << 8 | (text[i] if text[i] < 97 else text[i] - 32)  # in upper case
        if not (keep_filtered or word in (PASS, DOT, 0)):
            found[FAILED] += 1
            continue
        genotype = depth = phase_set = -1
        field = word = 0
        for i in range(columns[8], at):
            if text[i] != COLON and text[i] != TAB:
                word = word << 8 | text[i]
                continue
            if word == GT:
                genotype = field
            elif word == DP or (word == AD and depth < 0):
                depth = field
            elif word == PS or (word == PSL and phase_set < 0):
                phase_set = field
            field, word = field + 1, 0
        if genotype < 0:
            found[UNCALLED] += 1
            continue

        row, position = found[KEPT], 0
        if not 0 < columns[2] - 1 - columns[1] <= 18:
            return BAD_POSITION, line, 0
        for i in range(columns[1], columns[2] - 1):
            if not 0 <= text[i] - ZERO <= 9:
                return BAD_POSITION, line, 0
            position = 10 * position + text[i] - ZERO
        positions[row] = position
        used, alleles = found[WORDS], 0
        for column in (0, 2, 3, 4):
            first, last = columns[column], columns[column + 1] - 1
            blank = column % 2 == 0 and column > 0 and last == first + 1 and text[first] == DOT
            if column == 4 and not blank:
                words[used - 1] = COMMA
            if not blank:
                alleles += column > 2
                for i in range(first, last):
                    words[used] = text[i]
                    alleles += column == 4 and text[i] == COMMA
                    used += 1
            if column < 4 or not blank:
                words[used] = TAB
                used += 1
        found[WORDS] = used
        found[KEPT] += 1

        plain = field == 1 and copies == 2 and end - at == 4 * samples - 1
        if plain and _plain_calls(text[at:end], min(alleles, 10), calls[row], unphased[row]):
            found[COPIES] = 2
            continue
        found[WITH_DEPTHS] |= depth >= 0
        found[WITH_SETS] |= phase_set >= 0
        for sample in range(samples):
            if at >= end:
                return BAD_COLUMNS, line, sample
            field = count = slashes = reads = label = 0
            while True:
                if field == genotype:
                    if text[_U(at)] == BAR or text[_U(at)] == SLASH:  # as VCF 4.4 allows
                        at += 1
                    while True:
                        allele, first = 0, at
                        while at < end and 0 <= text[_U(at)] - ZERO <= 9:
                            allele = min(10 * allele + text[_U(at)] - ZERO, MOST_ALLELES)
                            at += 1
                        if at == first:
                            if at >= end or text[_U(at)] != DOT:
                                return BAD_CALL, line, sample
                            allele, at = MISSING, at + 1
                        if allele >= min(alleles, MOST_ALLELES):
                            return UNLISTED_ALLELE, line, sample
                        if count == copies:
                            return MORE_COPIES, line, sample
                        calls[_U(row), _U(sample * copies + count)] = allele
                        count += 1
                        if at == end or text[_U(at)] == TAB or text[_U(at)] == COLON:
                            break
                        if text[_U(at)] != BAR and text[_U(at)] != SLASH:
                            return BAD_CALL, line, sample
                        slashes |= text[_U(at)] == SLASH
                        at += 1
                elif field == depth:  # the sum of a list, so that AD can stand in for DP
                    while at < end and 0 <= text[_U(at)] - ZERO <= 9:
                        number = 0
                        while at < end and 0 <= text[_U(at)] - ZERO <= 9:
                            number = min(10 * number + text[_U(at)] - ZERO, MOST_DEPTH)
                            at += 1
                        reads = min(max(reads, 1) + number, MOST_DEPTH)
                        at += at < end and text[_U(at)] == COMMA
                elif field == phase_set and text[_U(at)] != DOT:
                    while at < end and text[_U(at)] != TAB and text[_U(at)] != COLON:
                        label = (label * 16777619 + text[_U(at)]) % 2147483629
                        at += 1
                    label += 1
                if field >= max(genotype, depth, phase_set):
                    while at < end and text[_U(at)] != TAB:
                        at += 1
                while at < end and text[_U(at)] != TAB and text[_U(at)] != COLON:
                    at += 1
                at, field = at + 1, field + 1
                if at >= end or text[_U(at - 1)] == TAB:
                    break
            for copy in range(count, copies):
                calls[_U(row), _U(sample * copies + copy)] = ABSENT if copy else MISSING
            found[COPIES] = max(found[COPIES], count)
            unphased[_U(row), _U(sample)] = slashes
            if depth >= 0:
                depths[_U(row), _U(sample)] = reads
            if phase_set >= 0:
                sets[_U(row), _U(sample)] = NO_SET + label
        if at < end:
            return BAD_COLUMNS, line, 0
    return 0, 0, 0


@compiled(no_cpython_wrapper=True)
def _plain_calls(text: Ints, alleles: int, calls: Ints, unphased: Ints) -> bool:
    """The usual record, whose calls all look like `0|1`. With no branch, the loop vectorises."""
    samples, limit, odd = len(unphased), np.uint8(alleles), False
    for sample in range(samples):
        first, mark, second = text[4 * sample], text[4 * sample + 1], text[4 * sample + 2]
        a, b = np.uint8(first - ZERO), np.uint8(second - ZERO)
        odd |= ((a >= limit) & (first != DOT)) | ((b >= limit) & (second != DOT))
        odd |= (mark != BAR) & (mark != SLASH)
        calls[2 * sample] = np.int16(MISSING) if first == DOT else np.int16(a)
        calls[2 * sample + 1] = np.int16(MISSING) if second == DOT else np.int16(b)
        unphased[sample] = mark == SLASH
    for sample in range(samples - 1):
        odd |= text[4 * sample + 3] != TAB
    return not odd
