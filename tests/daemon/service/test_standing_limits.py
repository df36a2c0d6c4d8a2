from cameld.protocol.messages import Smoothness
from support.service import browse, scroll, until

CAP = "policy4/scaling_max_freq"


def test_a_page_outlives_a_new_standing_limit_and_is_planned_within_it(start, tree):
    daemon = start()
    with browse(daemon.connect()) as client:
        scroll(client)
        assert client.status()["setting"]["max_khz"][1] > 200_000
        tree.set(CAP, 200_000)
        scroll(client, "end")
        daemon.skip(1)
        scroll(client)
        setting = client.status()["setting"]
        assert setting is None or setting["max_khz"][1] == 200_000
        scroll(client, "end")
        assert (tree.get(CAP), client.status()["problems"]) == (200_000, [])


def _big_cap_in_a_gesture(client):
    client.request(Smoothness(20), "smoothness")
    scroll(client)
    khz = client.status()["setting"]["max_khz"][1]
    scroll(client, "end")
    return khz


def test_big_cores_are_no_longer_parked_once_the_governor_has_been_changed(start, tree):
    tree.scheduler()
    daemon = start()
    with browse(daemon.connect()) as client:
        assert _big_cap_in_a_gesture(client) == 200_000
        tree.scheduler(energy_aware="")
        tree.set("policy4/scaling_governor", "ondemand")
        until(lambda: _big_cap_in_a_gesture(client) > 200_000, timeout_s=5)


def test_nor_soon_after_energy_aware_scheduling_has_been_turned_off(start, tree):
    tree.scheduler()
    daemon = start()
    with browse(daemon.connect()) as client:
        assert _big_cap_in_a_gesture(client) == 200_000
        daemon.skip(1)
        tree.scheduler(energy_aware="0")
        daemon.skip(11)
        _big_cap_in_a_gesture(client)
        daemon.skip(1)
        assert _big_cap_in_a_gesture(client) > 200_000
