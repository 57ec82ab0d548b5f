"""Formats that are read by libraries which need not be installed: VCF Zarr and tree sequences."""

from collections.abc import Iterator
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import (
    ABSENT,
    Block,
    Losses,
    Source,
    block_length,
    named_chromosome,
)
from finedeme.io.genotypes.request import Request
from finedeme.io.head import Head
from finedeme.io.sites import Sites
from finedeme.io.vcf.records import NO_SET, Records, to_blocks
from finedeme.options.reading import Reading
from finedeme.storage.files import FilePath


def is_zarr(head: Head) -> bool:
    return (Path(head.path) / "call_genotype").is_dir()


def is_tree_sequence(head: Head) -> bool:
    return head.start.startswith(b"\x89KAS")


def open_zarr(head: Head, options: Reading) -> Source:
    zarr = _library("zarr", head.path)

    def records(request: Request) -> Iterator[Records]:
        try:
            yield from _zarr_records(store, options.keep_filtered, request)
        except (KeyError, ValueError, RuntimeError, IndexError) as error:
            raise InputError(f"the VCF Zarr store is damaged ({error})", head.path) from None

    try:
        store = zarr.open_group(Path(head.path), mode="r")
        names = tuple(map(str, store["sample_id"][:]))
    except (KeyError, ValueError, RuntimeError, OSError) as error:
        raise InputError(f"not a VCF Zarr store ({error})", head.path) from None
    return Source.fetching(
        head.path,
        names,
        lambda asked: to_blocks(asked.ahead(records(asked)), options.min_depth, asked),
    )


def _zarr_records(store: Any, keep_filtered: bool, request: Request) -> Iterator[Records]:
    genotypes, contigs = store["call_genotype"], store["contig_id"][:]
    step = genotypes.chunks[0]
    for rows in (slice(at, at + step) for at in range(0, genotypes.shape[0], step)):
        chromosomes = contigs[store["variant_contig"][rows]]
        kept = wanted = request.wanted(Sites.of(chromosomes, store["variant_position"][rows]))
        if not wanted.any():
            continue
        if "variant_filter" in store and not keep_filtered:
            failed = store["variant_filter"][rows][:, store["filter_id"][:] != "PASS"]
            kept = wanted & ~failed.any(axis=1)
        names = ("variant_id", "call_genotype_phased", "call_DP", "call_PS")
        ids, phased, depths, sets = (store[n][rows][kept] if n in store else None for n in names)
        sites = Sites.of(
            chromosomes[kept],
            store["variant_position"][rows][kept],
            "" if ids is None else np.where(ids == ".", "", ids),
            [",".join(filter(None, row)) for row in store["variant_allele"][rows][kept].tolist()],
        )
        calls = genotypes[rows][kept]
        unphased = np.ones(calls.shape[:2], bool) if phased is None else ~phased
        if sets is not None:
            named = (sets >= 0).any(axis=1, keepdims=True)
            sets = np.where(sets < 0, NO_SET, sets.astype(np.int64) + NO_SET + 1) * named
        yield Records(
            sites, calls, unphased, depths, sets, Losses(failed=int(wanted.sum() - kept.sum()))
        )


def open_tree_sequence(head: Head, options: Reading) -> Source:
    """The individuals are those that tskit would write to a VCF, with the same names."""
    tskit = _library("tskit", head.path)
    try:
        trees = tskit.load(head.path)
        model = trees.map_to_vcf_model()
    except (tskit.TskitException, EOFError, ValueError) as error:
        raise InputError(f"not a usable tree sequence ({error})", head.path) from None
    nodes, named = model.individuals_nodes, named_chromosome(head.path)

    chromosome = named or Path(head.path).name

    def blocks(request: Request) -> Iterator[Block]:
        if not request.wants(chromosome):
            return
        variants = trees.variants(samples=nodes[nodes >= 0], copy=False)
        rows = (
            (v.site.position, ",".join(v.alleles[: v.num_alleles]), v.genotypes.copy())
            for v in variants
        )
        while batch := list(islice(rows, block_length(nodes.size))):
            positions, alleles, genotypes = zip(*batch, strict=True)
            calls = np.full((len(batch), *nodes.shape), ABSENT, np.int32)
            calls[:, nodes >= 0] = genotypes
            yield Block(Sites.of(chromosome, np.rint(positions), "", alleles), calls)

    names = tuple(map(str, model.individuals_name))
    return Source.fetching(head.path, names, blocks, whole=True, nameless=named is None)


def _library(name: str, path: FilePath) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise InputError(f"reading it needs a library: pip install {name}", path) from None
