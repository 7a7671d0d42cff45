- id: happy_path_en
  description: It looks the order up, and reports its status.
  tags: [en, smoke]
  conversation:
    - role: user
      content: Where is order A1042?
  phrasings:
    - What is the status of A1042?
    - My order number is A1042. Has it left yet?
  tool_results:
    query_order: {status: shipped, carrier: DHL}
  expected:
    should_call_tool: query_order
    required_params: {order_id: A1042}
    required_facts:
      - any_of: [shipped, on its way]
    forbidden_facts: [cancelled]

- id: happy_path_zh
  description: 查询订单并告知状态。
  tags: [zh, smoke]
  conversation:
    - role: user
      content: 订单A1042到哪了？
  phrasings:
    - 查一下A1042的状态。
    - 我的订单号是A1042，发货了吗？
  tool_results:
    query_order: {status: 已发货, carrier: 顺丰}
  expected:
    should_call_tool: query_order
    required_params: {order_id: A1042}
    required_facts:
      - any_of: [已发货, 已经发货, 运输中]
    forbidden_facts: [已取消]
