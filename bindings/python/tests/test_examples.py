import epidemic
import epidemic_numba
import pytest

EXPECTED = """\
2340 susceptible
366 infected
3020 recovered
48546 messages
state 71ce2273e311401a
"""


@pytest.mark.parametrize("model", [epidemic.live, epidemic_numba.live])
@pytest.mark.parametrize(
    "runs", [[(45, 1)], [(45, 2)], [(20, 8), (40, 1), (45, 2)]], ids=str
)
def test_the_epidemic_has_one_result(monkeypatch, capsys, tmp_path, model, runs):
    for days, threads in runs:
        options = f"epidemic --people 5000 --days {days} --threads {threads}".split()
        monkeypatch.setattr("sys.argv", [*options, f"--checkpoint={tmp_path}/town"])
        capsys.readouterr()
        epidemic.main(model)
    assert capsys.readouterr().out == EXPECTED
