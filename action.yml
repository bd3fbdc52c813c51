name: Whetstone
description: Compare a pull request's tests and findings with its base's, and plant faults to see whether the tests notice.
branding:
  icon: check-circle
  color: gray-dark

inputs:
  base:
    description: What to compare with. By default, the branch that the pull request goes into.
    default: ""
  probe:
    description: The most faults to plant in the changed lines. 0 plants none.
    default: "12"
  fail-on-review:
    description: Whether the job fails if the change passes but needs a review, as when it edits existing tests.
    default: "false"
  whetstone:
    description: The path of a Whetstone to use. By default this action builds its own, and caches it.
    default: ""

runs:
  using: composite
  steps:
    - id: sources
      if: inputs.whetstone == ''
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        digest=$(find Cargo.* projects third_party -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum)
        echo "key=whetstone-$RUNNER_ARCH-${ImageOS:-$RUNNER_OS}-${digest:0:16}" >>"$GITHUB_OUTPUT"
    - id: cache
      if: inputs.whetstone == ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/whetstone
        key: ${{ steps.sources.outputs.key }}
    - if: inputs.whetstone == '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        rustup toolchain install 1.95.0 --profile minimal --no-self-update
        cargo +1.95.0 install --locked --path projects/whetstone --root "$RUNNER_TEMP/whetstone"
    # Saved before the pull request's code runs, and whatever its verdict.
    - if: inputs.whetstone == '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/whetstone
        key: ${{ steps.sources.outputs.key }}
    - shell: bash
      env:
        BASE: ${{ inputs.base }}
        PROBE: ${{ inputs.probe }}
        FAIL_ON_REVIEW: ${{ inputs.fail-on-review }}
        WHETSTONE: ${{ inputs.whetstone }}
      run: |
        base=${BASE:-${GITHUB_BASE_REF:+origin/$GITHUB_BASE_REF}}
        status=0
        "${WHETSTONE:-$RUNNER_TEMP/whetstone/bin/whetstone}" check --annotate --commit HEAD \
          --probe "$PROBE" ${base:+--base "$base"} || status=$?
        if [[ $status == 3 && $FAIL_ON_REVIEW != true ]]; then status=0; fi
        exit "$status"
