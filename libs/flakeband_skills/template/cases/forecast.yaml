# yaml-language-server: $schema=../../case.schema.json
id: forecast
description: It looks the city up, and reports what the tool said.
tags: [smoke]
conversation:
  - role: user
    content: What is the weather in Oslo?
phrasings:
  - Do I need an umbrella in Oslo today?
tool_results:
  get_weather: {sky: rain, celsius: 9}
expected:
  should_call_tool: get_weather
  required_params: {city: Oslo}
  required_facts:
    - any_of: [rain, showers]
  forbidden_facts: [sunny]
