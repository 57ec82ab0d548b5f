"""What the screen says of a result."""

from finedeme.io.text.samples import population_id
from finedeme.quality.technical import describe
from finedeme.quality.wording import counted, listed
from finedeme.workflow.result import Result

_AGREEMENT = {
    "independent": "independent chains agreed",
    "pooled": "the chains agreed, but only after they had shared the modes that they found",
    "one-chain": "only one chain was run, so agreement between chains was not checked",
    "none": "the chains have not agreed",
}


def headline(result: Result) -> str:
    diagnostics = result.clustering.diagnostics
    found = f"{len(result.names):,} samples in {counted(result.k, 'population')}"
    verdict = _AGREEMENT[diagnostics["agreement"]]
    if diagnostics.get("sampled_groups") == 0:
        done = "no sample was in doubt, so no chains were needed"
        verdict = done if result.converged else "not every group has been tested"
    sentences = [f"{found}; {verdict}."]
    if not result.converged:
        if settled := diagnostics.get("settled"):
            sentences.append(f"Settled: {listed([population_id(a) for a in settled])}.")
        if disputed := diagnostics.get("disputed"):
            sentences.append(f"Still disputed: {listed(disputed)}.")
    return " ".join(sentences)


def cautions(result: Result) -> list[str]:
    """What a user should know before believing the populations."""
    technical = describe(result.followed, [population_id(a) for a in range(result.k)])
    lines = [technical] if technical else []
    for gradient in result.evidence.gradients if result.evidence else ():
        lines.append(
            f"{listed([population_id(a) for a in gradient])} are stretches of one gradient:"
            " the borders between them are arbitrary."
        )
    return lines
