"""Asks Cargo about the workspace's own crates, so that no BUILD file repeats a manifest.

`@crates` covers third-party dependencies only. This covers the rest: each member's name,
its version and its dependencies on other members.
"""

def _cargo_members_impl(ctx):
    manifest = ctx.path(ctx.attr.manifest)
    ctx.watch(manifest)

    result = ctx.execute([
        ctx.path(ctx.attr.cargo),
        "metadata",
        "--format-version=1",
        "--no-deps",
        "--manifest-path",
        manifest,
    ])
    if result.return_code != 0:
        fail("cargo metadata failed:\n" + result.stderr)
    metadata = json.decode(result.stdout)
    root = metadata["workspace_root"] + "/"

    members = {}
    for package in metadata["packages"]:
        ctx.watch(package["manifest_path"])
        folder = package["manifest_path"].removeprefix(root).removesuffix("/Cargo.toml")
        members[folder] = {
            "deps": _member_labels(package, None, root),
            "dev_deps": _member_labels(package, "dev", root),
            "name": package["name"],
            "version": package["version"],
        }

    ctx.file("BUILD.bazel")
    ctx.file("defs.bzl", "MEMBERS = {}\n".format(repr(members)))

def _member_labels(package, kind, root):
    return [
        "//{}:lib".format(dependency["path"].removeprefix(root))
        for dependency in package["dependencies"]
        if "path" in dependency and dependency["kind"] == kind
    ]

cargo_members = repository_rule(
    implementation = _cargo_members_impl,
    doc = "Writes `defs.bzl`, whose `MEMBERS` describes each workspace member by its folder.",
    attrs = {
        "cargo": attr.label(doc = "The Cargo program.", mandatory = True),
        "manifest": attr.label(doc = "The workspace's root Cargo.toml.", mandatory = True),
    },
)
