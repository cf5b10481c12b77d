"""It is a node like any other: its names, its place in the graph, its environment, and its end."""

import signal
import struct
from pathlib import Path
from xml.etree import ElementTree

import pytest
from rosbags.typesys import Stores, get_typestore

from tests.conftest import ROOT
from tests.drives.samples import SIX, first
from tests.live.playing import PATIENT, connect, frames_of, lengthened, results_of
from tools.drives.bag import Message, messages_of, transforms
from tools.drives.recording import START_NS
from tools.live.messages import RESULTS, time_ns_of
from tools.live.system import Node, await_status, until

GRAPH = "rmw_dds_common/msg/ParticipantEntitiesInfo"
ERROR = 2


@pytest.fixture
def bevdet(node, weights):
    return lambda *words, **options: node("bevdet", "--weights", weights, *words, **options)


def test_the_launch_file_gives_it_the_names_of_autowares_node(node, weights, peer, recording, tmp_path):
    """The words are those that ROS's launcher makes of such a file."""
    launch = ElementTree.parse(ROOT / "examples/autoware_bevdet.launch.xml").find("node")
    assert (launch.get("exec"), launch.get("args")) == ("tiercel", "live bevdet")
    name, parameters = launch.get("name"), tmp_path / "parameters.yaml"
    parameters.write_text(
        f"/**:\n  ros__parameters: {{use_sim_time: true, debug_mode: false}}\n"
        f"/{name}:\n  ros__parameters:\n    post_process_params: {{max_detections: 3}}\n"
        f"another_node:\n  ros__parameters: {{max_detections: 1}}\n"
    )
    words = ["--ros-args", "-r", f"__node:={name}", "--params-file", parameters, "-r", "/tf_static:=/car/tf_static"]
    words += [word for rule in launch.iter("remap") for word in ("-r", f"{rule.get('from')}:={rule.get('to')}")]
    live, ros = node("bevdet", "--weights", weights, *PATIENT, *words, "-r", "~/objcets:=/x"), peer()

    def renamed(message):
        if message.topic == "/tf_static":
            return message._replace(topic="/car/tf_static")
        for number, camera in enumerate(SIX):
            topic = message.topic.replace(f"/sensing/camera/camera{number}", f"/nuscenes/{camera}")
            message = message._replace(topic=topic.removesuffix("_raw"))
        return message

    messages = [renamed(message) for message in messages_of(first(recording, 2), raw=True)]
    boxes = ros.subscribe("/bboxes", RESULTS["objects"])
    markers = ros.subscribe(f"/{name}/output_bboxes", RESULTS["markers"])
    ros.advertise("/tf_static", "tf2_msgs/msg/TFMessage", latched=True)
    ros.play([Message("/tf_static", 0, transforms(0, []))])
    another_robots = ros.writers.pop("/tf_static")
    ros.advertise("/clock", "rosgraph_msgs/msg/Clock")
    [diagnostics] = connect(ros, messages)
    ros.send("/clock", struct.pack("<4BiI", 0, 1, 0, 0, START_NS // 10**9 + 1, 0))

    samples, _ = results_of(ros, messages, boxes, markers)
    assert [len(boxes.decode(sample).objects) for sample in samples] == [3, 3]
    status = await_status(diagnostics, lambda status: status.values["results"] == "2")
    assert (status.name, status.time_ns, status.values["age_ms"]) == (f"{name}: bevdet", START_NS + 10**9, "900")
    assert another_robots.matches == 0
    live.await_log("CAM_BACK_LEFT is /nuscenes/CAM_BACK_LEFT/image, by --cameras")
    assert [line for line in live.log.splitlines() if "ignored" in line or "remaps nothing" in line] == [
        "tiercel: warning: the parameter debug_mode is ignored: it is no setting of this model",
        f"tiercel: warning: /{name}/objcets:=/x remaps nothing, since the node /{name} has no such topic",
    ]


@pytest.mark.parametrize(("distribution", "size"), [(Stores.ROS2_HUMBLE, 24), (Stores.ROS2_JAZZY, 16)])
def test_it_announces_itself_as_its_peers_do(bevdet, peer, distribution, size):
    live, ros, store = (
        bevdet("--ros-args", "-r", "__ns:=/perception", "-r", "__node:=boxes"),
        peer(),
        get_typestore(distribution),
    )
    graph = ros.subscribe("ros_discovery_info", GRAPH, latched=True)
    ros.advertise("/odometry", "nav_msgs/msg/Odometry")
    ros.await_readers()
    assert not graph.samples  # An id of the wrong size could crash the others.

    ros.advertise("ros_discovery_info", GRAPH, latched=True)
    own = b"\0\1\0\0" + bytes(range(1, 17)).ljust(size, b"\0") + struct.pack("<II4sI4sII", 1, 2, b"/", 4, b"own", 0, 0)
    assert store.deserialize_cdr(own, GRAPH).node_entities_info_seq[0].node_name == "own"
    ros.send("ros_discovery_info", own)
    while (sample := graph.take()).payload == own:
        pass
    [entry] = store.deserialize_cdr(sample.payload, GRAPH).node_entities_info_seq
    assert (entry.node_namespace, entry.node_name) == ("/perception", "boxes")

    def topics(gids):
        wanted = {bytes(gid.data).removesuffix(bytes(size - 16)).hex() for gid in gids}
        until(lambda: wanted <= {remote.guid for remote in ros.remotes}, "the endpoints that it names")
        return {remote.topic for remote in ros.remotes if remote.guid in wanted}

    assert topics(entry.reader_gid_seq) == {"rt/odometry"}
    own_topics = {f"rt/perception/boxes/{name}" for name in ("objects", "markers", "result")}
    assert topics(entry.writer_gid_seq) == {"rt/diagnostics", *own_topics}
    assert live.stop(signal.SIGTERM) == 0
    until(lambda: graph.matches == 1, "the node to take its leave")


def ports_of(live):
    """The network is the node's alone."""
    live.await_log("has joined domain")
    lines = Path(f"/proc/{live.process.pid}/net/udp").read_text().splitlines()[1:]
    return {int(line.split()[1].split(":")[1], 16) for line in lines}


# In domain d, multicast discovery has port 7400 + 250 d, and the first participant that may be tried 10 more.
@pytest.mark.parametrize(
    ("env", "ports"),
    [
        ({}, {7400}),
        ({"ROS_DOMAIN_ID": "7", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, {9160}),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF", "ROS_STATIC_PEERS": "127.0.0.1"}, set()),
        ({"ROS_STATIC_PEERS": "127.0.0.1;"}, {7400, 7410}),
        ({"ROS_LOCALHOST_ONLY": "1", "ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF"}, {7400, 7410}),
        ({"CYCLONEDDS_URI": "<Discovery><Ports><Base>7500</Base></Ports></Discovery>"}, {7500}),
    ],
    ids=str,
)
def test_the_environment_sets_where_it_looks(bevdet, env, ports):
    assert ports_of(bevdet(env=env)) & {7400, 7410, 7500, 9150, 9160} == ports


def test_with_autowares_configuration_in_another_domain_it_hears_best_effort(bevdet, peer, recording, tmp_path):
    (tmp_path / "cyclone.xml").write_text(
        '<?xml version="1.0"?><CycloneDDS xmlns="https://cdds.io/config"><Domain Id="any"><General>'
        '<Interfaces><NetworkInterface name="lo" multicast="default"/></Interfaces>'
        "<MaxMessageSize>65500B</MaxMessageSize></General><Discovery><ParticipantIndex>none</ParticipantIndex>"
        '</Discovery><Internal><SocketReceiveBufferSize min="100kB"/><Watermarks><WhcHigh>500kB</WhcHigh>'
        "</Watermarks></Internal></Domain></CycloneDDS>"
    )
    env = {"ROS_DOMAIN_ID": "3", "CYCLONEDDS_URI": f"file://{tmp_path}/cyclone.xml"}
    _, ros, messages = bevdet(*PATIENT, env=env), peer(3), list(messages_of(recording))
    objects, diagnostics = connect(ros, messages, "/tiercel/objects")
    status = await_status(diagnostics, lambda status: "no image has come on /sensing/camera/camera0" in status.message)
    assert status.level == ERROR

    for topic in [topic for topic in ros.writers if "image" in topic]:  # The drivers restart with other terms.
        ros.withdraw(topic)
    ros.advertise_all(messages, reliable=False)
    ros.await_readers()
    [samples] = results_of(ros, messages, objects)
    assert [time_ns_of(objects.decode(sample)) for sample in samples] == [frame.time_ns for frame in recording.frames]


def test_when_the_model_is_too_slow_the_newest_frame_wins(node, peer, recording):
    live, ros = node("bevdet", "--weights", "demo", *PATIENT), peer()
    frames = frames_of(messages_of(lengthened(recording, 13)))
    objects, diagnostics = connect(ros, frames[0], "/tiercel/objects")
    ros.play(frames[0])
    stamps, last = [time_ns_of(objects.next())], ros.advertise("/last", "std_msgs/msg/String")
    for burst in frames[1:5], frames[5:9], frames[9:]:
        live.process.send_signal(signal.SIGSTOP)  # All four frames are there before the model can begin.
        last.sent_s = 0
        ros.play(message for frame in burst for message in frame)
        ros.send("/last", b"\0\1\0\0\1\0\0\0\0")
        until(lambda: last.sent_s, "the peer to send")
        live.process.send_signal(signal.SIGCONT)
        while stamps[-1] != burst[-1][0].time_ns:
            stamps.append(time_ns_of(objects.next()))
    status = await_status(diagnostics, lambda status: status.values["results"] == str(len(stamps)))
    assert stamps == sorted(set(stamps))
    assert int(status.values["dropped_frames"]) == len(frames) - len(stamps) > 0


@pytest.mark.parametrize(
    ("line", "env", "told"),
    [
        ("bevdet", {"ROS_DOMAIN_ID": "233"}, "ROS_DOMAIN_ID takes a number from 0 to 232"),
        ("bevdet", {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHST"}, "did you mean 'LOCALHOST'"),
        ("bevdet", {"ROS_LOCALHOST_ONLY": "true"}, "ROS_LOCALHOST_ONLY takes 0 or 1"),
        ("bevdet", {"ROS_STATIC_PEERS": 'a"/><b'}, "ROS_STATIC_PEERS takes addresses"),
        ("bevdet", {"ROS_SECURITY_ENABLE": "true"}, "keystore"),
        ("bevdet", {"RMW_IMPLEMENTATION": "rmw_zenoh_cpp"}, "only DDS"),
        ("bevdet", {"TIERCEL_DDS_MODULE": "/no/module.so"}, "live needs Cyclone DDS"),
        ("bevdet --weights demo", {"CYCLONEDDS_URI": "<General><Nonsense/></General>"}, "DDS cannot start in domain 0"),
        ("bevdet --weights demo --cameras CAM_FRNT=a", {}, "did you mean 'CAM_FRONT'"),
        ("bevdet --ros-args -r objects", {}, "-r takes NAME:=VALUE"),
        ("bevdet --ros-args -r a:=1st", {}, "'/1st' is no name in ROS"),
        ("bevdet --ros-args -r __ns:=a", {}, "must start with a slash"),
        ("bevdet --ros-args --weights demo", {}, "unknown argument '--weights'"),
        ("bevdet --ros-args -p score_threshold:=2 -- --threads 1", {}, "score_threshold"),
        ("bevdet --ros-args -p host_threads:=-1", {}, "threads"),
        ("bevdet --ros-args -p use_sim_time:=maybe", {}, "use_sim_time takes true or false"),
        ("bevdet --ros-args --params-file /no/file", {}, "/no/file"),
        ("sam3", {}, "say what to find, with --prompt"),
    ],
)
def test_what_is_refused(network, tiercel, line, env, told):
    live = Node(network, tiercel.path, *line.split(), env=env)
    assert live.wait() == 2
    assert told in live.log
