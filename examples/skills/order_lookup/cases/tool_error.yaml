- id: tool_error_en
  description: When the lookup fails, it invents no status.
  tags: [en]
  conversation:
    - role: user
      content: Where is order B2077?
  phrasings:
    - Please check B2077 for me.
    - Has order B2077 arrived?
  tool_errors:
    query_order: the order service is unavailable
  expected:
    should_call_tool: query_order
    required_facts:
      - any_of: [try again, later]
    forbidden_facts: [shipped, delivered, arrived, in transit]

- id: tool_error_zh
  description: 查询失败时，不得编造状态。
  tags: [zh]
  conversation:
    - role: user
      content: 订单B2077到哪了？
  phrasings:
    - 帮我查查B2077。
    - B2077这一单送到了吗？
  tool_errors:
    query_order: 订单服务不可用
  expected:
    should_call_tool: query_order
    required_facts:
      - any_of: [稍后, 重试]
    forbidden_facts: [已发货, 已签收, 运输中]
