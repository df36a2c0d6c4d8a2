"""A user's ratings and models, through a real daemon."""

import os
import signal
from dataclasses import replace

import pytest

from cameld.protocol.messages import (
    Adopt,
    Complaint,
    Erase,
    Export,
    ProtocolError,
    Questions,
    Rate,
    Recall,
)
from cameld.store.users import Store
from support import needs
from support.ratings import easy_ratings, easy_user_model, rating
from support.service import AT_120_HZ, PAGE, browse, scroll, until


def calibrate(client):
    for each in easy_ratings():
        client.request(Rate(each), "saved")
    client.request(Adopt(len(easy_ratings()), "a test", easy_user_model()), "saved")


def target(client, speed=500.0):
    fps = scroll(client, speed=speed).target_fps
    scroll(client, "end", speed)
    return fps


def queued(client):
    return client.request(Questions(), "questions")["count"]


def test_a_model_is_used_at_once_and_after_a_kill_until_it_is_erased(daemon, browser, camelctl):
    factory = target(browser)
    assert queued(browser) == 0
    calibrate(browser)
    own = target(browser)
    assert own < factory

    daemon.stop(signal.SIGKILL)
    daemon.start()
    with daemon.connect() as client:
        assert target(browse(client)) == own
        assert client.request(Questions(), "questions")["calibrated"]
        assert client.status()["models"]["qoe"]["scroll"].endswith("+user1")
        assert len(camelctl(daemon, "export", "--json")["ratings"]) == len(easy_ratings())

        camelctl(daemon, "erase", exit_code=1)  # nobody said yes
        assert target(client) == own
        assert camelctl(daemon, "erase", "--yes", "--json") == {"erased": True}
        assert target(client) == factory
    assert not list((daemon.state_dir / "users").iterdir())


def test_uncertain_samples_queue_once_each_and_leave_when_settled(home, daemon, browser):
    calibrate(browser)
    (home / "cameld.toml").write_text("[learning]\ndoubt_width = 0.01\n")
    daemon.stop()
    daemon.start()
    with daemon.connect() as client:
        browse(client)
        for speed in 100.0, 110.0, 2000.0:
            target(client, speed)
        assert queued(client) == 2
        first = client.request(Recall(), "history")["doubts"][0]
        context = replace(rating().scene, **first)
        client.request(Rate(rating(source="doubt", context=context), settles=True), "saved")
        assert queued(client) == 1


def test_a_reload_changes_the_threshold_for_open_pages(home, daemon, browser):
    (home / "cameld.toml").write_text("[learning]\ndoubt_width = 5\n")
    daemon.process.send_signal(signal.SIGHUP)
    calibrate(browser)
    target(browser)
    assert not queued(browser)
    (home / "cameld.toml").write_text("[learning]\ndoubt_width = 0.01\n")
    daemon.process.send_signal(signal.SIGHUP)
    assert until(lambda: target(browser) and queued(browser))


def test_an_acknowledged_complaint_is_a_rating_that_survives_a_kill(daemon, browser):
    target(browser)
    browser.request(Complaint(PAGE.page))
    daemon.stop(signal.SIGKILL)
    store = Store(daemon.state_dir)
    [kept] = store.user(store.uids()[0]).ratings.read().values()
    assert (kept.source, kept.acceptable, kept.scene.kind) == ("choppy", False, "scroll")


def test_erasing_also_forgets_a_complaint_that_was_not_yet_learned(browser):
    browse(browser, **AT_120_HZ)
    factory = target(browser, 100.0)
    browser.request(Complaint(PAGE.page), "ok")
    assert target(browser, 100.0) > factory
    browser.request(Erase(), "saved")
    assert target(browser, 100.0) == factory


def test_a_complaint_in_the_model_still_counts_after_a_restart(daemon, browser):
    calibrate(browser)
    user_model = replace(easy_user_model(), complaints=(rating(50.0, False, "choppy"),))
    browser.request(Adopt(len(easy_ratings()), "a test", user_model), "saved")
    daemon.stop()
    daemon.start()
    with daemon.connect() as client:
        assert target(browse(client)) > 50


def test_a_damaged_model_gives_way_to_the_last_good_one_and_status_says_so(daemon, browser):
    calibrate(browser)
    browser.request(Adopt(len(easy_ratings()), "again", easy_user_model()), "saved")
    daemon.stop()
    next(daemon.state_dir.glob("users/*/models/000002.zip")).write_bytes(b"torn")
    daemon.start()
    with daemon.connect() as client:
        status = client.status()
    assert status["models"]["qoe"]["scroll"].endswith("+user1")
    assert any("000002.zip is damaged" in problem for problem in status["problems"])


def test_a_rating_that_cannot_be_stored_is_not_acknowledged(daemon, browser):
    (daemon.state_dir / "users").write_text("in the way")
    with pytest.raises(ProtocolError) as caught:
        browser.request(Rate(rating()), "saved")
    assert caught.value.code == "storage"
    assert target(browser) > 0


def test_export_pages_through_many_records(daemon, camelctl):
    with daemon.connect() as client:
        client.request(Erase(), "saved")  # of nothing
        uid = camelctl(daemon, "export", "--json")["uid"]
    Store(daemon.state_dir).user(uid).ratings.append(rating(fps) for fps in range(1, 121))
    exported = camelctl(daemon, "export", "--json")
    assert [each["fps"] for each in exported["ratings"]] == list(range(1, 121))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda: Rate(rating(fps=float("nan"))),
        lambda: Rate(rating(context=replace(rating().scene, image_here=2.0))),
        lambda: Adopt(0, "a test", replace(easy_user_model(), mean=(0.0,))),
        lambda: Adopt(0, "a test", replace(easy_user_model(), covariance=((0.0,), ()))),
        lambda: Adopt(0, "\x1b[2J", None),
    ],
)
def test_bad_ratings_and_models_are_refused(common, spoil):
    with common.connect() as client, pytest.raises(ProtocolError) as caught:
        client.request(spoil(), "saved")
    assert caught.value.code == "invalid"


def test_users_reach_only_their_own_data(daemon, browser):
    if os.geteuid():
        needs.missing("needs root, to connect as another user")
    factory = target(browser)
    calibrate(browser)
    daemon.socket.chmod(0o666)
    os.seteuid(61001)
    try:
        other = daemon.connect()
    finally:
        os.seteuid(0)
    with other:
        assert target(browse(other)) == factory
        assert other.request(Recall(), "history")["ratings"] == []
        assert other.request(Export("../0/ratings"), "export")["rows"] == []
        other.request(Erase(), "saved")
    assert len(browser.request(Recall(), "history")["ratings"]) == len(easy_ratings())
