from casmi_eval.chem.describe import describe_batch, morgan_fingerprints


def test_fingerprints_alone_are_those_of_the_whole_description():
    texts = ["C[C@H](N)C(=O)O", "C/C=C/C(=O)[O-].[Na+]", "[2H]C([2H])([2H])Oc1ccccc1", "C[N+](C)(C)CCO"]
    words = morgan_fingerprints(texts)
    assert (words == describe_batch(texts)[1]["morgan"]).all()
    assert len({row.tobytes() for row in words}) == len(texts)
