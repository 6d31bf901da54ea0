"""The top-level keys of config.toml. A role's file that has any other is skipped."""

_KEYS = """
agents analytics approval_policy approvals_reviewer apps compact_prompt default_permissions
developer_instructions features feedback file_opener hide_agent_reasoning history hooks instructions
mcp_servers memories model model_auto_compact_token_limit model_catalog_json model_context_window
model_instructions_file model_provider model_providers model_reasoning_effort
model_reasoning_summary model_verbosity notice notify otel permissions personality
plan_mode_reasoning_effort plugins profile profiles project_doc_fallback_filenames
project_doc_max_bytes project_root_markers projects review_model sandbox_mode
sandbox_workspace_write service_tier shell_environment_policy show_raw_agent_reasoning skills
tool_output_token_limit tools tui web_search windows
"""
CONFIG_KEYS = frozenset(_KEYS.split())
