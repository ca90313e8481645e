"""benchmarks/public_data.py, on small files written here in the makers' layouts."""

import pyarrow.parquet as pq

from benchmarks.public_data import main

ANSWER = """<TEI><text><body>
<div type="question"><p>Describe your town.</p><label type="level"><span>C1</span></label></div>
<div type="answer"><p>It is small.</p><p>I like it.</p></div>
<div type="grading">
<label corresp="#examiner.2"><span>NA</span></label><label corresp="#examiner.1"><span>A2</span></label>
<label subtype="majority-vote"><span>A2</span></label>
</div></body></text></TEI>"""


def test_each_corpus_becomes_a_table(tmp_path):
    (tmp_path / "labelled").mkdir()
    (tmp_path / "labelled/0007.xml").write_text(ANSWER)
    (tmp_path / "CEFR-SP_SCoRE_dev.txt").write_text('" Hello , she said .\t3\t1\n')
    (tmp_path / "ELLIPSE_Final_test.csv").write_text(
        'text_id_kaggle,full_text,Overall\n01E5,"One.\n\nTwo.",3.5\n'
    )
    main([str(tmp_path), str(tmp_path / "out")])
    found = {file.stem: pq.read_table(file).to_pylist() for file in (tmp_path / "out").iterdir()}

    answer = {"id": "0007", "text": "It is small.\nI like it.", "prompt": "Describe your town."}
    sentence = {"text": '" Hello , she said .', "part": "SCoRE", "split": "validation"}
    assert found == {
        "cefr_asag": [answer | {"examiner_1": "A2", "examiner_2": None, "label": "A2"}],
        "cefr_sp": [sentence | {"label": "B1", "rater_1": "B1", "rater_2": "A1"}],
        "ellipse": [{"text_id_kaggle": "01E5", "full_text": "One.\n\nTwo.", "Overall": 3.5}],
    }
