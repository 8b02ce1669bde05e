import pytest

from drl_site.bibliography import read_works
from drl_site.citations import find_citations

BIB = r"""
@book{sutton2018, author = {Sutton, Richard S. and Barto, Andrew G.}, year = 2018}
@misc{barto2018, author = {Barto, Andrew G.}, year = 2018}
@misc{mnih2013, author = {Mnih, V. and Kavukcuoglu, K. and Silver, D.}, year = 2013}
@misc{mnih2015, author = {Mnih, V. and others}, year = 2015}
@misc{hasselt2010, author = {van Hasselt, Hado}, year = 2010}
@misc{nokland2016, author = {N{\o}kland, Arild}, year = 2016}
@misc{schulman2015a, author = {Schulman, J. and others}, year = 2015}
@misc{schulman2015b, author = {Schulman, J. and others}, year = 2015}
@misc{bhat, author = {Bhat, A. and others}}
"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("As Sutton and\nBarto (2018) say", {"Sutton and\nBarto (2018)": ["sutton2018"]}),
        ("Barto (2018, Section 6.5)", {"Barto (2018": ["barto2018"]}),
        ("(Mnih et al., 2013, 2015)", {"Mnih et al., 2013": ["mnih2013"], "2015": ["mnih2015"]}),
        (
            "Mnih, Kavukcuoglu and Silver (2013)",
            {"Mnih, Kavukcuoglu and Silver (2013)": ["mnih2013"]},
        ),
        ("Van Hasselt's (2010) idea", {"Van Hasselt's (2010)": ["hasselt2010"]}),
        (
            "(see Nøkland, 2016; Bhat et al., n.d.)",
            {"Nøkland, 2016": ["nokland2016"], "Bhat et al., n.d.": ["bhat"]},
        ),
        ("Bhat et al. (n.d.)", {"Bhat et al. (n.d.)": ["bhat"]}),
        ("Schulman et al. (2015b)", {"Schulman et al. (2015b)": ["schulman2015b"]}),
        ("Barto (1999)", {"Barto (1999)": []}),
        ("CartPole (2000 steps), DQN (2015), a limit (2000), and in March, 2019, too", {}),
    ],
)
def test_citations_find_their_entries(tmp_path, text, expected):
    (tmp_path / "works.bib").write_text(BIB, encoding="utf-8")
    found = find_citations(text, read_works(tmp_path / "works.bib"))
    assert {text[start:end]: [w.key for w in meant] for start, end, meant in found} == expected


def test_works_are_listed_by_first_author_and_year_with_every_initial(tmp_path):
    entries = [
        ("Nota, Chris", 2020),
        ("N{\\o}kland, Arild", 2016),
        ("Lin, Long-Ji and Able, A. B. and Cole, C.", 2015),
        ("Lin, Long-Ji and Zorn, Z. and Cole, C.", 2013),
    ]
    text = [f"@misc{{w{year}, author={{{who}}}, year={year}}}" for who, year in entries]
    (tmp_path / "works.bib").write_text("\n".join(text), encoding="utf-8")
    works = read_works(tmp_path / "works.bib")
    assert [work.year for work in works] == ["2013", "2015", "2016", "2020"]
    assert works[1].authors == "Lin, L.-J., Able, A. B. and Cole, C."
