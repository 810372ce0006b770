"""The schemas of study.toml, city.toml and rig.toml, their validation, and each participant's schedule."""
