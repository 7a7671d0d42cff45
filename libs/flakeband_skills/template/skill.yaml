# yaml-language-server: $schema=../skill.schema.json
name: $NAME
model: gpt-4o-mini
max_tokens: 300
system_prompt: |
  You report the weather. Use get_weather, and never guess.
  If the user names no city, ask which city they mean.
tools:
  - name: get_weather
    description: Today's weather in a city.
    parameters:
      city: {type: string, required: true}
