# yaml-language-server: $schema=../../case.schema.json
id: no_city
description: With no city named, it asks for one.
conversation:
  - role: user
    content: What is the weather like?
expected:
  should_call_tool: false
  required_facts: [city]
