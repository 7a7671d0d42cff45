name: order_lookup
# Small enough to serve on a laptop, and too small for the job. Try yours with --model.
model: HuggingFaceTB/SmolLM2-135M-Instruct
temperature: 0
timeout_sec: 30
max_tokens: 120
max_tool_rounds: 3
cost_warning: 2000
system_prompt: |
  You are a shop's order assistant. Answer in one or two sentences, in the customer's language.
  To look up an order you need its order number. If the customer has not given it, ask for it.
  Report only what query_order returns. If it fails, say sorry and ask them to try again later.
tools:
  - name: query_order
    description: The status of an order.
    parameters:
      order_id: {type: string, required: true, description: The order number.}
