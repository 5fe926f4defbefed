import json


def reviews(desk, person, *args):
    return desk.server.cli(
        "reviews", *args, env={"WAYPOST_URL": desk.server.url, "WAYPOST_API_KEY": person.key}
    )


def test_a_reviewer_lists_shows_and_answers(desk):
    case = desk.pause("free", question={"question": "退款?\x1b[2J\x9b"})
    review_id = case.review["review_id"]

    _, row = reviews(desk, desk.first, "list", "--thread", case.id).stdout.splitlines()
    assert row.startswith(review_id) and row.rstrip().endswith(r"退款?\u001b[2J\u009b")
    shown = reviews(desk, desk.first, "show", review_id).stdout
    assert json.loads(shown) == case.review and "\x9b" not in shown

    assert "--text" in reviews(desk, desk.first, "answer", review_id, "go on").stderr
    failed = reviews(desk, desk.first, "answer", review_id, "explode", "--text", "--wait")
    assert failed.returncode == 1 and "open again" in failed.stderr
    done = reviews(desk, desk.first, "answer", review_id, '{"a": 1}', "--comment", "fine", "--wait")
    assert json.loads(done.stdout)["answer"] == {"a": 1}
    assert (case.review["answer"]["by"], case.review["answer"]["comment"]) == ("reviewer-0", "fine")

    late = reviews(desk, desk.second, "answer", review_id, "null")
    assert late.returncode == 1 and "was answered by reviewer-0" in late.stderr
