"""One set of genotypes in every format, each written from the format's own description.

`counts` are sites x samples, of the second of each site's `alleles`; -1 is missing.
"""

from typing import NamedTuple

import numpy as np


class Cohort(NamedTuple):
    names: list[str]
    alleles: list[str]
    counts: np.ndarray

    @classmethod
    def random(cls, seed, samples=12, sites=60):
        rng = np.random.default_rng(seed)
        counts = rng.binomial(2, rng.beta(0.8, 0.8, (sites, 1)), (sites, samples))
        counts[rng.random(counts.shape) < 0.1] = -1
        counts[np.arange(sites), rng.integers(samples, size=sites)] = 1
        alleles = ["".join(rng.permutation(list("ACGT"))[:2]) for _ in range(sites)]
        return cls([f"fish_{i:02}" for i in range(samples)], alleles, counts)

    @property
    def ids(self):
        return [f"snp{k}" for k in range(len(self.counts))]

    @property
    def places(self):
        return [(1 + k // 40, 1000 * (1 + k % 40)) for k in range(len(self.counts))]

    def cells(self, spell, missing):
        """Sites x samples, from each call's two letters."""
        return [
            [spell(pair[n == 2], pair[n > 0]) if n >= 0 else missing for n in row]
            for pair, row in zip(self.alleles, self.counts.tolist(), strict=True)
        ]

    def by_sample(self, spell, missing):
        return zip(self.names, zip(*self.cells(spell, missing), strict=True), strict=True)

    def by_site(self, rows):
        return zip(self.ids, self.places, self.alleles, rows, strict=True)

    def coded(self, *codes):
        """With the codes of 0, 1, 2 and missing."""
        return np.array(codes)[self.counts].tolist()


def text(path, rows, separator="\t"):
    path.write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))
    return path


def number(base):
    return "ACGT".index(base) + 1


def vcf(stem, c):
    head = [["##fileformat=VCFv4.2"], ['##FORMAT=<ID=GT,Number=1,Type=String,Description="">']]
    head += [["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *c.names]]
    sites = c.by_site(c.coded("0/0", "0/1", "1/1", "./."))
    rows = [[*place, id, *pair, ".", ".", ".", "GT", *row] for id, place, pair, row in sites]
    return text(stem.with_suffix(".vcf"), head + rows)


def _two_bits(codes, shifts, least=0):
    padded = np.pad(codes, [(0, 0), (0, max(-codes.shape[1] % 4, 4 * least - codes.shape[1]))])
    return (padded.reshape(len(codes), -1, 4) << shifts).sum(axis=2).astype(np.uint8)


def bed(stem, c):
    text(stem.with_suffix(".fam"), (["f", name, 0, 0, 0, -9] for name in c.names), " ")
    bim = ([at[0], id, 0, at[1], *pair[::-1]] for id, at, pair, _ in c.by_site(c.counts))
    text(stem.with_suffix(".bim"), bim)
    packed = _two_bits(np.array(c.coded(3, 2, 0, 1)), [0, 2, 4, 6])
    stem.with_suffix(".bed").write_bytes(b"\x6c\x1b\x01" + packed.tobytes())
    return stem.with_suffix(".bed")


def pgen(stem, c):
    from pgenlib import PgenWriter

    text(stem.with_suffix(".psam"), [["#IID", "SEX"], *([name, "NA"] for name in c.names)])
    rows = ([*place, id, *pair] for id, place, pair, _ in c.by_site(c.counts))
    text(stem.with_suffix(".pvar"), [["##x"], ["#CHROM", "POS", "ID", "REF", "ALT"], *rows])
    with PgenWriter(bytes(stem.with_suffix(".pgen")), len(c.names), len(c.counts), False) as file:
        file.append_biallelic_batch(np.array(c.coded(0, 1, 2, -9), np.int8))
    return stem.with_suffix(".pgen")


def ped(stem, c, gap=" "):
    text(stem.with_suffix(".map"), ([at[0], id, 0, at[1]] for id, at, *_ in c.by_site(c.counts)))
    rows = c.by_sample(lambda a, b: a + gap + b, f"0{gap}0")
    return text(stem.with_suffix(".ped"), ([n, n, 0, 0, 1, -9, *row] for n, row in rows))


def eigenstrat(stem, c, packing=None):
    text(stem.with_suffix(".ind"), (["   ", name, "U", "lake"] for name in c.names), " ")
    snp = ([id, at[0], 0.0, at[1], *pair] for id, at, pair, _ in c.by_site(c.counts))
    text(stem.with_suffix(".snp"), snp, "  ")
    if packing is None:
        return text(stem.with_suffix(".geno"), c.coded(2, 1, 0, 9), "")
    codes = np.array(c.coded(2, 1, 0, 3))
    records = _two_bits(codes.T if packing == "TGENO" else codes, [6, 4, 2, 0], 48)
    head = f"{packing} {len(c.names):7} {len(codes):7} a1 b2".encode()
    length = 48 if packing == "TGENO" else records.shape[1]
    stem.with_suffix(".geno").write_bytes(head.ljust(length, b"\0") + records.tobytes())
    return stem.with_suffix(".geno")


def genepop(stem, c, digits=2, between="\n"):
    rows = c.by_sample(lambda a, b: f"{number(a):0{digits}}{number(b):0{digits}}", "00" * digits)
    lines = [[f"{name} ,", *row] for name, row in rows]
    head = [["Fish, of two lakes"], [between.join(c.ids)], ["Pop"]]
    return text(stem.with_suffix(".txt"), [*head, *lines[:5], ["POP"], *lines[5:]], " ")


def structure(stem, c, rows=2, header=True, leading=1, missing=-9, first=1, suffix=".txt"):
    lines = [c.ids] if header else []
    calls = c.by_sample(lambda *pair: [number(b) - 1 + first for b in pair], [missing] * 2)
    for sample, (name, row) in enumerate(calls):
        lead = [name, *[1 + sample // 5, 1, 7][:leading]]
        copies = zip(*row, strict=True) if rows == 2 else [np.ravel(row)]
        lines += [[*lead, *copy] for copy in copies]
    return text(stem.with_suffix(suffix), lines)


def dart(stem, c, rows=1):
    titles = ["AlleleID", "CloneID", "SNP", "Chrom_v1", "ChromPos_v1", "CallRate", "RepAvg"]
    lines = [["*"] * 7 + ["plate1"] * len(c.names), titles + c.names]
    codes = [c.coded(0, 2, 1, "-")] if rows == 1 else [c.coded(1, 1, 0, "-"), c.coded(0, 1, 1, "-")]
    for id, place, (ref, alt), calls in c.by_site(zip(*codes, strict=True)):
        changes = ["", f"12:{ref}>{alt}"][-rows:]
        lines += [[id, 7, snp, *place, 1, 1, *row] for snp, row in zip(changes, calls, strict=True)]
    return text(stem.with_suffix(".csv"), lines, ",")


def table(stem, c, cells, in_rows, corner=("",), separator=","):
    if in_rows:
        lines = [[*corner, *c.ids], *zip(c.names, *cells, strict=True)]
    else:
        lines = [[*corner, *c.names], *([id, *row] for id, row in zip(c.ids, cells, strict=True))]
    return text(stem.with_suffix(".csv"), lines, separator)


def plink_raw(stem, c):
    rows = zip(c.names, *c.coded(0, 1, 2, "NA"), strict=True)
    head = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE", *c.ids]
    return text(
        stem.with_suffix(".raw"), [head, *(["f", n, 0, 0, 1, 2, *r] for n, *r in rows)], " "
    )


def zarr(stem, c):
    import zarr

    chromosomes, positions = np.array(c.places).T
    arrays = {
        "sample_id": c.names,
        "contig_id": [str(k + 1) for k in range(chromosomes.max())],
        "variant_contig": chromosomes - 1,
        "variant_position": positions,
        "variant_id": c.ids,
        "variant_allele": [[*pair, ""] for pair in c.alleles],
        "call_genotype": np.array(c.coded((0, 0), (0, 1), (1, 1), (-1, -1)), np.int8),
    }
    group = zarr.open_group(stem.with_suffix(".vcz"), mode="w", zarr_format=2)
    for name, values in arrays.items():
        data = np.array(values)
        data = data.astype(np.dtypes.StringDType()) if data.dtype.kind == "U" else data
        group.create_array(name, data=data, chunks=(25, *data.shape[1:]))
    return stem.with_suffix(".vcz")
