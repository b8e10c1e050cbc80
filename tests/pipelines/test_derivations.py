from syntax_models.models.qcfg.target_grammar import Constituent, Derivation
from syntax_models.pipelines.transduction import to_alignment


def test_links_follow_source_nodes_from_post_order_to_pre_order():
    derivation = Derivation(
        source=[(0, 1), (1, 2), (0, 2), (2, 3), (0, 3)],
        target=[
            Constituent(0, 3, node=4, state=1, preterminal=False, copied=False),
            Constituent(0, 1, node=3, state=0, preterminal=True, copied=False),
            Constituent(1, 3, node=2, state=2, preterminal=False, copied=True),
        ],
    )
    alignment = to_alignment(derivation, ["a", "zorp", "c"], ["C", "a", "zorp"])
    assert str(alignment).splitlines()[-3:] == [
        "N1            ← [0] a zorp c",
        "├─ P0 C       ← [4] c",
        "└─ N2 a zorp  ← [1] a zorp (copied)",
    ]
