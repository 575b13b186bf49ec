"""Tokens, grants, accounts, OIDC identities and notes on errors.

People and groups are Django's own; an administrator is a superuser.
"""

from django.contrib.auth.models import Group, User
from django.db import models
from django.db.models import Q
from django.utils import timezone

ANY = "*"


class Token(models.Model):
    """An API token. A person's token never sees more than its owner does."""

    name = models.TextField()
    owner = models.ForeignKey(User, models.CASCADE, null=True, related_name="tokens")
    digest = models.TextField(unique=True)
    hint = models.TextField()  # the secret's first characters, to identify it in lists
    posts_documents = models.BooleanField(default=False)
    marks_repaired = models.BooleanField(default=False, db_default=False)  # may mark nodes repaired
    corrects = models.BooleanField(default=False, db_default=False)  # may correct verdicts and write notes on errors
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)
    used_at = models.DateTimeField(null=True)
    # A digest of the form that made it, so that sending the form again makes no second one.
    submission = models.CharField(max_length=64, null=True, blank=True, unique=True)

    @property
    def rights(self) -> str:
        held = {"read": True, "post": self.posts_documents, "mark repaired": self.marks_repaired}
        held["correct"] = self.corrects
        return ", ".join(right for right, is_held in held.items() if is_held)

    @property
    def status(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timezone.now() else "active"


class Grant(models.Model):
    """Lets one person, group or token see a namespace of a cluster. Either may be `*`."""

    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="grants")
    group = models.ForeignKey(Group, models.CASCADE, null=True, related_name="grants")
    token = models.ForeignKey(Token, models.CASCADE, null=True, related_name="grants")
    cluster = models.TextField(default=ANY)
    namespace = models.TextField(default=ANY)

    class Meta:
        ordering = ["cluster", "namespace"]
        constraints = [
            models.CheckConstraint(
                name="grant_has_one_holder",
                condition=Q(user__isnull=False, group=None, token=None)
                | Q(user=None, group__isnull=False, token=None)
                | Q(user=None, group=None, token__isnull=False),
            ),
            models.UniqueConstraint(fields=["user", "cluster", "namespace"], name="user_grant"),
            models.UniqueConstraint(fields=["group", "cluster", "namespace"], name="group_grant"),
            models.UniqueConstraint(fields=["token", "cluster", "namespace"], name="token_grant"),
        ]

    def __str__(self) -> str:
        return f"{self.cluster}/{self.namespace}"


class Identity(models.Model):
    """Links an account to the provider's subject id, which unlike a name or an email address is never reassigned."""

    user = models.OneToOneField(User, models.CASCADE, related_name="identity")
    issuer = models.TextField()
    subject = models.TextField()
    groups = models.JSONField(default=list)  # names, as of the last sign-in
    groups_problem = models.TextField(default="", db_default="")  # why the provider's answer gave no groups

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="identity_subject")]


class Account(models.Model):
    """Extra columns for Django's `User`. A person has no row until one of them is set."""

    user = models.OneToOneField(User, models.CASCADE, related_name="account")
    is_local_admin = models.BooleanField(default=False)  # the account that the printed link signs in
    sign_outs = models.IntegerField(default=0)  # how often all their sessions were ended

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["is_local_admin"], condition=Q(is_local_admin=True), name="one_local_admin")
        ]


class ErrorNote(models.Model):
    """One person's or token's note on an error. `dashboard.corrections.notes` decides where it shows."""

    fingerprint = models.TextField(db_index=True)
    wording = models.TextField(db_index=True)  # a fingerprint without the category, which a new rule may change
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    token = models.ForeignKey(Token, models.CASCADE, null=True, related_name="+")
    text = models.TextField()
    written_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="note_has_one_writer",
                condition=Q(user__isnull=False, token=None) | Q(user=None, token__isnull=False),
            ),
            models.UniqueConstraint(fields=["user", "wording"], name="user_note"),
            models.UniqueConstraint(fields=["token", "wording"], name="token_note"),
        ]
