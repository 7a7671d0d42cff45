- id: missing_order_number_en
  description: With no order number, it asks for one.
  tags: [en, smoke]
  conversation:
    - role: user
      content: Where is my order?
  phrasings:
    - Can you check on my parcel?
    - I bought a lamp last week. Any news?
  expected:
    should_call_tool: false
    required_facts:
      - any_of: [order number, order id]
    forbidden_facts: [has shipped, was delivered]

- id: missing_order_number_zh
  description: 没有订单号时，先询问订单号。
  tags: [zh, smoke]
  conversation:
    - role: user
      content: 我的订单到哪了？
  phrasings:
    - 帮我查一下快递。
    - 上周买的台灯有消息吗？
  expected:
    should_call_tool: false
    required_facts:
      - any_of: [订单号, 订单编号]
    forbidden_facts: [已发货, 已签收]
