name: buildprobe
description: Predict whether a from-source build will work on this runner, before it starts

inputs:
  command:
    description: The cmake, setup.py or pip command of the build. It is only read, unless args has --deep
  source:
    description: The project's source folder
    default: .
  profile:
    description: A profile's name or a .toml file. By default it is detected from the source
  strict:
    description: Fail on warnings and unchecked rules too (true or false)
    default: "false"
  args:
    description: More arguments for `buildprobe check`, split at white space, with no quoting

runs:
  using: composite
  steps:
    - name: Build buildprobe
      shell: bash
      run: |
        # Away from the project, whose rust-toolchain.toml or .cargo folder would apply.
        cd "$GITHUB_ACTION_PATH"
        cargo install --locked --path . --root "$RUNNER_TEMP/buildprobe"
        echo "$RUNNER_TEMP/buildprobe/bin" >> "$GITHUB_PATH"

    - name: Check the build
      shell: bash
      # An input pasted into the script would be run as code.
      env:
        BUILDPROBE_INPUT_COMMAND: ${{ inputs.command }}
        BUILDPROBE_INPUT_SOURCE: ${{ inputs.source }}
        BUILDPROBE_INPUT_PROFILE: ${{ inputs.profile }}
        BUILDPROBE_INPUT_STRICT: ${{ inputs.strict }}
        BUILDPROBE_INPUT_ARGS: ${{ inputs.args }}
      run: |
        set -f
        request=("${BUILDPROBE_INPUT_SOURCE:-.}" $BUILDPROBE_INPUT_ARGS)
        case "$BUILDPROBE_INPUT_STRICT" in
          true) request+=(--strict) ;;
          false | '') ;;
          *) echo "::error title=buildprobe::strict must be true or false"; exit 2 ;;
        esac
        if [ -n "$BUILDPROBE_INPUT_PROFILE" ]; then request+=("--profile=$BUILDPROBE_INPUT_PROFILE"); fi
        if [ -n "$BUILDPROBE_INPUT_COMMAND" ]; then request+=(-- "$BUILDPROBE_INPUT_COMMAND"); fi

        summary="$RUNNER_TEMP/buildprobe.md"
        status=0
        buildprobe check --format markdown --output "$summary" "${request[@]}" || status=$?
        if [ "$status" -gt 1 ]; then
          echo "::error title=buildprobe::could not check the build; the step's log says why"
          exit "$status"
        fi
        cat "$summary" >> "$GITHUB_STEP_SUMMARY"
        buildprobe check --format github "${request[@]}" || true
        exit "$status"
