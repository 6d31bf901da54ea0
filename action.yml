name: whyload
description: Check what coding agents load, and summarize what a pull request changes about it.
branding:
  icon: eye
  color: blue
inputs:
  base:
    description: Fail only on what is new since this revision. Empty checks everything.
    default: ${{ github.event.pull_request.base.sha }}
  strict:
    description: Fail on warnings too.
    default: "false"
  sarif:
    description: Also write the findings to this file, as SARIF.
    default: ""
  working-directory:
    description: The folder that agents are launched in.
    default: .
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install whyload
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/whyload"
        for scripts in "$RUNNER_TEMP/whyload/bin" "$RUNNER_TEMP/whyload/Scripts"; do
          if [ -d "$scripts" ]; then
            "$scripts/python" -m pip install --quiet "$GITHUB_ACTION_PATH"
            echo "WHYLOAD=$scripts/whyload" >> "$GITHUB_ENV"
          fi
        done
    - name: Check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs arrive as variables, so that none is ever read as shell code.
      env:
        BASE: ${{ inputs.base }}
        STRICT: ${{ inputs.strict }}
        SARIF: ${{ inputs.sarif }}
      run: |
        check=("$WHYLOAD" check)
        if [ "$STRICT" = true ]; then check+=(--strict); fi
        if [ -n "$BASE" ]; then
          if ! git cat-file -e --end-of-options "$BASE^{commit}" 2>/dev/null; then
            git fetch --quiet --depth=1 --end-of-options origin "$BASE"
            BASE=$(git rev-parse FETCH_HEAD)
          fi
          check+=("--base=$BASE")
          "$WHYLOAD" diff --merge-base --format=markdown -- "$BASE" >> "$GITHUB_STEP_SUMMARY"
        fi
        if [ -n "$SARIF" ]; then "${check[@]}" --format=sarif > "$SARIF" || [ $? = 1 ]; fi
        "${check[@]}" --format=github
