"""Reviews that were opened by one deploy, and meet the next."""

import json
import shutil

from tests.reviews.desk import DESK_CONFIG, NO, YES, Desk, answer, answer_by_protocol, listed
from tests.support.threads import ok
from tests.support.waiting import eventually


def test_pending_reviews_meet_new_rules_and_renamed_nodes(serve, tmp_path):
    config = shutil.copytree(DESK_CONFIG.parent, tmp_path / "project") / DESK_CONFIG.name
    project = json.loads(config.read_text())

    def write(*rules, without=None):
        graphs = {name: path for name, path in project["graphs"].items() if name != without}
        config.write_text(json.dumps(project | {"graphs": graphs, "reviews": rules}))

    write({"graph": "twice", "permission": "refunds", "expires_in": 60})
    server = serve(config, env={"LEDGER": str(tmp_path / "ledger")})
    desk = Desk(server)
    stranded = [desk.pause(graph) for graph in ("refund", "nested", "made", "brief")]
    tightened, lifted, hurried, dynamic = map(desk.pause, ("free", "twice", "lapsing", "dynamic"))
    shown = (dynamic.review, dynamic.get()["interrupts"], dynamic.get("/state")["interrupts"])
    server.kill()
    lifted.run_out_of_time()

    hurry = {"graph": "lapsing", "expires_in": 0.1, "on_expiry": {"resume": NO}}
    write({"graph": "free", "permission": "refunds"}, hurry, without="brief")
    server.env["APPROVE_NODE"] = "sign_off"
    checked = server.cli("check")
    assert checked.returncode == 1 and "Graph `nested` no longer has the node `approve`" in checked.stderr
    assert all(case.id in checked.stderr for case in stranded) and dynamic.id not in checked.stderr

    server.start()
    assert eventually(lambda: hurried.review["answer"])["resume"] == NO
    assert (lifted.review["status"], lifted.review["expires_at"]) == ("pending", None)
    ok(answer(desk.customer, lifted.review, 1))
    assert answer(desk.customer, tightened.review, 1).status_code == 403
    assert listed(desk.junior, thread_id=tightened.id) == []
    assert (dynamic.review, dynamic.get()["interrupts"], dynamic.get("/state")["interrupts"]) == shown
    ok(answer(desk.first, dynamic.review, 1))
    for case in stranded:
        refused = answer(desk.first, case.review, YES)
        assert refused.status_code == 409 and "no longer" in refused.json()["detail"]
    for case in stranded[:3]:
        assert answer_by_protocol(desk.first, case.review, YES).status_code == 409

    write()
    del server.env["APPROVE_NODE"]
    server.kill()
    server.start()
    for case in stranded:
        ok(answer(desk.first, case.review, YES))
        assert case.paid == ["250"]


def test_check_creates_no_database(desk, tmp_path):
    no_database = {"WAYPOST_DATABASE_URL": "", "WAYPOST_DATA_DIR": tmp_path / "data"}
    assert desk.server.cli("check", env=no_database).returncode == 0
    assert not (tmp_path / "data").exists()
