use super::*;

#[test]
fn the_innermost_and_latest_mount_decides() {
    let mounts = "/dev/vda / ext4 rw 0 0\n\
                      systemd-1 /my\\040home autofs rw 0 0\n\
                      files:/export /my\\040home nfs4 rw 0 0\n\
                      /dev/vdb /my\\040home/fast xfs rw 0 0\n";
    let kinds = ["/my home/state", "/my home/fast/state", "/my homework"]
        .map(|path| file_system_of(Path::new(path), mounts).unwrap());
    assert_eq!(kinds, ["nfs4", "xfs", "ext4"]);
}

#[test]
fn node_is_judged_by_its_version() {
    for (printed, code) in [
        ("", Some("node_missing")),
        ("v18.20.0", Some("node_too_old")),
        ("v20.19.5", Some("node_old")),
        ("v22.6.0", Some("node_old")),
        ("v22.17.0", None),
    ] {
        assert_eq!(judge_node("node".as_ref(), version_in(printed)).code, code, "{printed}");
    }
}
