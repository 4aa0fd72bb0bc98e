"""How release-2.kcw and its answers were made: run with commit b4dd2d5 of kcshell on the path.

They record what that release wrote, so they are never made again.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from make import HERE, loans, record_answers

import kcshell as kc

MORE = """
old = d where age > 60; po = predict m, old; wo = why m, old[0:2]; so = shap m, old[0:2]
save n, card.csv; card = load card.csv --as scorecard --cutoff 0 --labels no, yes --class repaid
pc = predict card, few; sp = shap card, x --under d; ec = evaluate card, d --cost {yes=2}
blind = repair m, d --ignore housing; fs = flip m, d[0:2]; rs = relevant m, d[0:2]
"""

if __name__ == "__main__":
    shell, saved = kc.Shell(seed=0), HERE / "release-2.kcw"
    with TemporaryDirectory() as folder:
        Path(folder, "loans.csv").write_text("".join(loans()))
        shell.run((HERE / "values.kc").read_text().replace("\nassume", f"{MORE}assume"), Path(folder))
    kc.save(shell, saved)
    record_answers(shell, saved)
