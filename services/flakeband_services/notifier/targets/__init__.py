"""The kinds of target. A new one is a file here and a line below."""

from flakeband_services.notifier.targets import dingtalk, feishu, slack, teams, webhook, wecom

KINDS = {
    "dingtalk": dingtalk.KIND,
    "feishu": feishu.KIND,
    "slack": slack.KIND,
    "teams": teams.KIND,
    "webhook": webhook.KIND,
    "wecom": wecom.KIND,
}
