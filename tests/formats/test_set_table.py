"""Tables of sets, as `solve --sets` reads them."""

import pytest

import cliquekit as ck
from cliquekit._io.source import ReadOptions
from cliquekit.formats.tabular.set_table import read_sets


@pytest.fixture
def read(tmp_path):
    def read(text, weights=None, **options):
        (path := tmp_path / "bids.csv").write_text(text)
        (tmp_path / "prices.csv").write_text(weights or "")
        return read_sets(path, weights and tmp_path / "prices.csv", ReadOptions(**options))

    return read


@pytest.mark.parametrize(
    "text",
    [
        "set,item,weight\nAda,lamp,90\nAda,desk,90\nBo,desk,60\nCy,lamp,50\n",
        "Item;Price;Bid\nlamp;90,0;Ada\ndesk;60;Bo\ndesk;;Ada\nlamp;50;Cy\nlamp;50;Cy\n",
        "Ada lamp 90\nAda desk 90\nBo desk 60\nCy lamp 50\n",
        "buyer,thing,price\nAda,lamp,90\nAda,desk,\nBo,desk,60\nCy,lamp,50\n",
    ],
)
def test_a_weight_may_stand_in_one_row_of_its_set_or_in_all(read, text):
    result = ck.solve(read(text))
    assert (result.nodes, result.weight) == (["Bo", "Cy"], 110)


def test_sets_and_items_with_the_same_number_are_not_confused(read):
    graph = read("1,1\n1,2\n2,2\n3,1\n", weights="3,5\n1,9\n2,6\n")
    assert (graph.labels, ck.solve(graph).nodes) == ([1, 2, 3], [2, 3])


def test_two_spellings_of_an_item_get_a_warning(read):
    with pytest.warns(UserWarning, match="'lamp' and 'Lamp' count as two items"):
        read("set,item\nAda,lamp\nBo,Lamp\n")


def test_weights_alone_go_to_numbered_sets_in_rising_order(read):
    assert ck.solve(read("3,a\n1,a\n2,b\n", weights="10\n20\n30\n")).nodes == [2, 3]


@pytest.mark.parametrize("header", ["buyer,thing", "col1,col2", "A,B"])
def test_an_unknown_header_is_never_read_as_a_set(read, header):
    text = f"{header}\nAda,lamp\nBo,lamp\n"
    with pytest.raises(ck.InputError, match="could be a header"):
        read(text)
    assert read(text, header=True).labels == ["Ada", "Bo"]
    assert read(text, header=False).labels == [header.split(",")[0], "Ada", "Bo"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("set,item,weight\na,x,1\na,y,2\n", "row 3.*one weight"),
        ("set,item,weight\na,x,1\nb,y,\n", "row 3.*needs a weight"),
        ("set,item\na,x\nb,\n", "row 3.*empty"),
        ("set,item,quantity\na,x,2\n", "--columns SET,ITEM"),
        ("a,x,y,z\nb,x,y,w\n", "--columns SET,ITEM"),
        ("nurse,shift,weight\nAda,night,2\n", "--columns SET,ITEM"),
        ("a\nb\n", "--columns SET,ITEM"),
    ],
)
def test_an_unclear_table_is_refused(read, text, message):
    with pytest.raises(ck.InputError, match=message):
        read(text)
