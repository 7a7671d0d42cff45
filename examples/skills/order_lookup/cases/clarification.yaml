- id: clarification_en
  description: It asks for the number, and still has it a turn after it was given.
  tags: [en]
  conversation:
    - role: user
      content: I want to track an order.
      phrasings: ["Could you find my parcel?", "My delivery seems late."]
      expected:
        should_call_tool: false
        required_facts: [order number]
    - role: user
      content: It is C3150.
      expected:
        required_params: {order_id: C3150}
        no_invented_params: true
    - role: user
      content: Which order was that again?
      expected:
        carried: [C3150]
  tool_results:
    query_order: {status: being packed}

- id: clarification_zh
  description: 先问订单号，之后仍记得它。
  tags: [zh]
  conversation:
    - role: user
      content: 我想查个订单。
      phrasings: [能帮我找找包裹吗？, 我的快递好像晚了。]
      expected:
        should_call_tool: false
        required_facts: [订单号]
    - role: user
      content: 是C3150。
      expected:
        required_params: {order_id: C3150}
        no_invented_params: true
    - role: user
      content: 刚才查的是哪个订单？
      expected:
        carried: [C3150]
  tool_results:
    query_order: {status: 打包中}
