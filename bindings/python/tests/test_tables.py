"""Tables give the host's values to NumPy, pyarrow, pandas and DuckDB."""

import gc
import weakref

import duckdb
import numpy as np
import pandas
import pyarrow
import pyarrow.parquet
import pytest
import town
import worldgate
from conftest import both_ways
from town import ODD
from worldgate import CellSpace, Grid, GridPass, UntilZero


@pytest.fixture
def space(world):
    space = town.founded(world)
    space.run(5)
    return space


def lists_of(table):
    return pyarrow.table(table).to_pydict()


def test_numpy_gets_the_hosts_values(space):
    table, expected = space.table(), town.entities(space)
    assert (len(table), table.columns) == (town.COUNT, tuple(expected))
    expected["bark"] = [bark or [None, None] for bark in expected["bark"]]
    assert {name: table[name].tolist() for name in table.columns} == expected
    types = [table[name].dtype for name in ("id", "age", ODD, "field_x", "is_awake")]
    assert types == [np.uint64, np.int32, np.float32, np.uint8, bool]
    assert "age" in table and "diary" not in table and "60 rows: id, x" in repr(table)


def test_pyarrow_and_duckdb_get_the_hosts_values(space):
    table, expected = space.table(), town.entities(space)
    pyarrow.table(table).validate(full=True)
    assert lists_of(table) == expected
    assert lists_of(duckdb.from_arrow(table)) == expected
    assert lists_of(space.table(links=ODD)) == town.links(space)
    assert lists_of(space.table("sites")) == town.sites(space)


def test_a_file_of_csv_has_a_line_for_each_entity(space, tmp_path):
    space.table().write_csv(tmp_path / "town.csv")
    rows = duckdb.read_csv(str(tmp_path / "town.csv"))
    assert [id for (id,) in rows["id"].fetchall()] == town.entities(space)["id"]


def test_a_file_of_parquet_has_the_hosts_values(space, tmp_path):
    path, expected = tmp_path / "town.parquet", town.entities(space)
    space.table().write_parquet(path)
    assert pyarrow.parquet.read_table(path).to_pydict() == expected
    assert lists_of(duckdb.read_parquet(str(path))) == expected
    with pytest.raises(OSError, match="absent"):
        space.table().write_parquet(tmp_path / "absent" / "town.parquet")


def test_a_frame_keeps_large_integers_beside_nulls_and_can_be_changed(space):
    table = space.table()
    frame = table.to_pandas()
    assert pyarrow.Table.from_pandas(frame).to_pydict() == town.entities(space)
    assert frame["friend"].dtype == "UInt64" and frame["kind"].dtype == "category"
    frame.loc[0, "age"] = -1
    assert table["age"][0] == 5
    with pytest.raises((TypeError, ValueError)):
        pandas.DataFrame(table)


def test_a_kind_and_chosen_fields(space):
    cats = space.table(kind="cat", fields=["friend", "age"])
    assert cats.columns == ("id", "x", "y", "z", "friend", "age")
    assert type(cats["friend"]) is np.ndarray
    assert cats["friend"].tolist() == town.DOGS.tolist()
    assert space.table(fields=[]).columns == ("id", "x", "y", "z", "kind")
    assert space.table("sites", fields=ODD).columns[4:] == (ODD,)


def test_a_table_without_rows_has_its_columns(world, space):
    empty, names = town.make(world).table(), space.table().columns
    assert lists_of(empty) == {name: [] for name in names}
    assert [len(empty[name]) for name in names] == [0] * len(names)
    assert empty["velocity"].shape == (0, 2)
    assert empty.to_pandas().shape == (0, len(names))


def test_a_name_that_looks_like_a_type_stays_a_name(world):
    space = CellSpace(world, lambda cell: None, {"q {f64}": np.int64}, radius=1)
    space.spawn([1], [(0, 0, 0)], **{"q {f64}": [7]})
    assert space.table()["q {f64}"].tolist() == [7]


def test_a_column_is_a_read_only_view_that_keeps_its_table(space):
    table, expected = space.table(), space.get("age").tolist()
    ages, kept = table["age"][:], weakref.ref(table)
    shared = pyarrow.table(table)["age"].chunk(0).to_numpy()
    assert np.shares_memory(ages, table["age"]) and np.shares_memory(ages, shared)
    with pytest.raises(ValueError, match="WRITEABLE"):
        ages.setflags(write=True)
    space.run(1)
    space.world.close()
    del table
    gc.collect()
    assert kept() is not None and ages.tolist() == expected
    del ages
    assert kept() is None and shared.tolist() == expected


def test_a_stream_outlives_its_table_and_one_that_is_never_read_is_freed(space):
    class Handed:
        def __init__(self, capsule):
            self.__arrow_c_stream__ = lambda requested_schema=None: capsule

    late = Handed(space.table().__arrow_c_stream__())
    space.table().__arrow_c_stream__()
    assert lists_of(late) == town.entities(space)
    del late
    gc.collect()
    space.table()
    assert not worldgate._arrow._exports


@both_ways
def test_named_totals_keep_their_history(world, way):
    @way
    def cool(cell):
        is_hot = cell["heat"] > 20
        cell["heat"] -= 1.0 * is_hot
        cell.add_to_total("hot", is_hot)

    @way
    def warm(cell):
        cell["heat"] += cell.last_total("sites").sum + cell.total("hot").count
        cell.add_to_total("heat", cell["heat"])

    @way
    def count(tile):
        tile.add_to_total("sites", tile.shape[0] * tile.shape[1])

    passes = [UntilZero("hot", cool), warm, GridPass(count, "grass")]
    results = {"totals": ["heat", "hot", "sites"], "grid": Grid((2, 3), {"grass": int})}
    space = CellSpace(world, passes, {"heat": float}, **results)
    space.spawn([1, 2], (0, 0), heat=[10, 23])
    space.run(2)
    assert space.total("heat") == space.total(0) == (48, 20, 28, 2)
    assert lists_of(space.table("totals", fields=["heat"])) == {
        "tick": [1, 2],
        "heat": [34, 48],
        "heat.min": [12, 20],
        "heat.max": [22, 28],
        "heat.count": [2, 2],
    }


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda s: s.table("cat"), "kind="),
        (lambda s: s.table(["age"]), "fields="),
        (lambda s: s.table("sites", kind="cat"), "only one of"),
        (lambda s: s.table(kind="mouse"), 'no kind "mouse"'),
        (lambda s: s.table(kind=0), "by its name"),
        (lambda s: s.table(links="roads"), 'no link type "roads"'),
        (lambda s: s.table(fields=["diary"]), 'no plain field "diary"'),
        (lambda s: s.table(fields={"age", "x"}), "list of names"),
        (lambda s: s.table()["weight"], "no column .*weight"),
        (lambda s: s.total("weight"), "no total .*weight"),
        (lambda s: CellSpace(s.world, UntilZero("hot", len)), "no total 'hot'"),
        (lambda s: CellSpace(s.world, len, totals=["hot"] * 2, radius=1), "hot"),
    ],
)
def test_a_mistake_is_named(space, mistake, message):
    with pytest.raises((KeyError, TypeError, ValueError), match=message):
        mistake(space)


def test_tables_need_neither_pyarrow_nor_pandas(start):
    script = """
    import sys
    sys.modules["pyarrow"] = sys.modules["pandas"] = None
    import town, worldgate

    table = town.founded(worldgate.World()).table()
    table.write_parquet("town.parquet")
    left_for_the_exit = table["age"], table.__arrow_c_stream__()
    print(table["age"].sum())
    table.to_pandas()
    """
    out, err = start(script).communicate(timeout=60)
    assert out == "1770\n" and err.splitlines()[-1].startswith("ModuleNotFoundError")
    assert "pandas" in err.splitlines()[-1]
