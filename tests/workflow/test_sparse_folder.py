import shutil
from dataclasses import replace

import numpy as np
from scipy.io import mmread
from scipy.sparse import csr_array

import finedeme
from finedeme.painting import paint as painter


def test_a_sparse_painting_is_stored_and_exported(vcf, tmp_path, finished, monkeypatch):
    dense = finedeme.load_matrix(finished)
    sparse = replace(dense, counts=csr_array(dense.counts), lengths=csr_array(dense.lengths))
    monkeypatch.setattr(painter, "paint", lambda *_: sparse)
    finedeme.paint(vcf, tmp_path)
    assert not list(tmp_path.glob("*.out"))
    text = mmread(tmp_path / "coancestry.chunkcounts.mtx").toarray()
    assert np.allclose(text, dense.counts, rtol=0.0055)  # three digits
    assert tuple((tmp_path / "coancestry.samples.txt").read_text().split()) == dense.names
    for _ in range(2):
        stored = finedeme.load_matrix(tmp_path)
        assert stored.sparse
        assert np.array_equal(stored.dense().lengths, dense.lengths)
        shutil.rmtree(tmp_path / ".finedeme", ignore_errors=True)
