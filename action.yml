name: whyload
description: Check what coding agents load, and tell a pull request what it changes about that.
branding:
  icon: eye
  color: blue
inputs:
  base:
    description: >-
      Fail only on what is new since this revision. `auto` finds it from the event, and empty
      checks everything.
    default: auto
  strict:
    description: Fail on warnings too.
    default: "false"
  sarif:
    description: Also write the findings to this file, as SARIF.
    default: ""
  working-directory:
    description: The folder that agents are launched in.
    default: .
  comment:
    description: Keep one comment on the pull request up to date.
    default: "true"
  token:
    description: The token with which to comment, and to read labels.
    default: ${{ github.token }}
  comment-author:
    description: The login that the token comments as, if it is your own GitHub App's.
    default: ""
  growth-label:
    description: The label that accepts a pull request's growth. Empty lets no label do so.
    default: accept-context-growth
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
        COMMENT: ${{ inputs.comment }}
        AUTHOR: ${{ inputs.comment-author }}
        LABEL: ${{ inputs.growth-label }}
        WHYLOAD_GITHUB_TOKEN: ${{ inputs.token }}
      run: >-
        "$WHYLOAD" action --base="$BASE" --strict="${STRICT:-false}" --sarif="$SARIF"
        --comment="${COMMENT:-false}" --comment-author="$AUTHOR" --growth-label="$LABEL"
