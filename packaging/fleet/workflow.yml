# Runs an agent in a stage, and attaches the pack and the page. Copy it to .github/workflows/agent.yml.
#
# It needs the secret ANTHROPIC_API_KEY, and the variable STAGE_DEB_URL: where you keep the .deb that `./dev package`
# built on the runner's release of Ubuntu.
name: agent

on:
  workflow_dispatch:
    inputs:
      prompt:
        description: What the agent is to do
        required: true

permissions:
  contents: read

jobs:
  task:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    env:
      TASK: task-${{ github.run_id }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false # Else the agent could read the token in .git/config.

      - name: Install stage and the agent
        env:
          STAGE_DEB_URL: ${{ vars.STAGE_DEB_URL }}
        run: |
          curl --fail --silent --show-error --location -o "$RUNNER_TEMP/stage.deb" "$STAGE_DEB_URL"
          sudo apt-get update
          sudo apt-get install -y "$RUNNER_TEMP/stage.deb"
          npm install --global @anthropic-ai/claude-code
          git config --global user.name agent
          git config --global user.email agent@stage.invalid
          stage doctor

      - name: Run the agent
        id: agent
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          PROMPT: ${{ inputs.prompt }}
        run: stage run -b "$TASK" --timeout 30m -- claude --dangerously-skip-permissions -p "$PROMPT"

      - name: Write the pack and the page
        if: ${{ !cancelled() && steps.agent.outcome != 'skipped' }}
        run: |
          mkdir "$RUNNER_TEMP/results"
          stage -s "$TASK" pack -o "$RUNNER_TEMP/results/$TASK.pack"
          stage -s "$TASK" report -o "$RUNNER_TEMP/results/report.html"
          stage -s "$TASK" status

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.agent.outcome != 'skipped' }}
        with:
          name: ${{ env.TASK }}
          path: ${{ runner.temp }}/results
          if-no-files-found: error

      - name: Fail if the agent opened a secret
        run: stage -s "$TASK" report --fail-on fs.warn
