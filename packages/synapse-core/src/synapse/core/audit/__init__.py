"""A tamper-evident record of who did what. docs/audit.md has the threat model."""

from synapse.core.audit.entries import AuditCategory, AuditEntry, AuditLevel
from synapse.core.audit.report import Fault, FaultKind, Unverified, Verification
from synapse.core.audit.trail import AuditLog, audit_log

__all__ = [
    "AuditCategory",
    "AuditEntry",
    "AuditLevel",
    "AuditLog",
    "Fault",
    "FaultKind",
    "Unverified",
    "Verification",
    "audit_log",
]
