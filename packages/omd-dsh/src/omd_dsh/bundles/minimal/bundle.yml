summary: The confined harness, proposals and Skill Forge, and nothing else
only_listed_plugins: true
plugins:
  omd-dsh: ">=0.1"
  omd-skillforge: ">=0.1"
