"""Bundles the Cordis host with the script that Cargo's build also runs.

This is a repository rule, not an action, because the script downloads npm packages.
"""

def _host_bundle_impl(ctx):
    script = ctx.workspace_root.get_child(ctx.attr.script)
    ctx.watch(script)
    for name in ctx.attr.inputs:
        path = ctx.workspace_root.get_child(name)
        if path.is_dir:
            ctx.watch_tree(path)
        else:
            ctx.watch(path)

    for program in ["git", "node", "npm"]:
        if not ctx.which(program):
            fail("Bundling the Cordis host needs `{}` on PATH.".format(program))

    ctx.report_progress("Bundling the Cordis host")
    result = ctx.execute(["node", script, ctx.path("bundle")])
    if result.return_code != 0:
        fail("{} failed:\n{}{}".format(ctx.attr.script, result.stdout, result.stderr))

    ctx.symlink("bundle/host.cjs", "host.cjs")
    ctx.file("BUILD.bazel", 'exports_files(["host.cjs"])\n')

host_bundle = repository_rule(
    implementation = _host_bundle_impl,
    doc = "Runs `node SCRIPT OUT_DIR` and exports the `host.cjs` that it writes.",
    attrs = {
        "inputs": attr.string_list(
            doc = "The files and folders that the script reads, from the workspace's root.",
        ),
        "script": attr.string(
            doc = "The bundling script, from the workspace's root.",
            mandatory = True,
        ),
    },
)
