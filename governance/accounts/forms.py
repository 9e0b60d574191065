"""Forms for users, passwords, two-step sign-in and API tokens."""

from typing import Any

from django import forms
from django.http import HttpRequest

from audits.pipeline.submissions import record_submission
from audits.web.forms.base import Form
from governance.accounts.actions.tokens import MOST_TOKEN_DAYS, TOKEN_DAYS
from governance.accounts.mail import mail_reset_links
from governance.accounts.models import ROLE_MEANINGS, Role, Team, User
from governance.accounts.scopes import SCOPES, scope_words


class _RoleForm(Form):
    email = forms.EmailField(label="E-mail", required=False)
    role = forms.ChoiceField(
        choices=[(role.value, f"{role.label}: {meaning.lower()}") for role, meaning in ROLE_MEANINGS.items()],
        initial=Role.ENGINEER,
    )
    teams = forms.ModelMultipleChoiceField(
        Team.objects.all(), required=False, widget=forms.CheckboxSelectMultiple(attrs={"class": "checks"})
    )


class NewUserForm(_RoleForm):
    username = forms.CharField(label="User name", max_length=150)

    field_order = ["username"]


class InvitationForm(_RoleForm):
    email = forms.EmailField(label="E-mail", max_length=254)


class UserForm(_RoleForm):
    is_active = forms.BooleanField(
        label="Active", required=False, help_text="Deactivating ends their sessions and revokes their tokens for good."
    )

    def __init__(self, data: Any, *, user: User) -> None:
        initial = {"email": user.email, "role": user.role, "teams": user.teams.all(), "is_active": user.is_active}
        super().__init__(data, initial=initial)
        for name in ("email", "role", "teams"):
            self.fields[name].disabled = not user.is_local


class ForgotForm(Form):
    email = forms.EmailField(label="E-mail", widget=forms.EmailInput({"autocomplete": "email"}))

    def save(self, request: HttpRequest) -> None:
        record_submission()
        mail_reset_links(self.cleaned_data["email"])


class NewPasswordForm(Form):
    password = forms.CharField(
        label="New password",
        strip=False,
        help_text="At least 12 characters, and unlike your user name and e-mail address.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    again = forms.CharField(
        label="New password again", strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if given.get("password") != given.get("again"):
            self.add_error("again", "The two differ.")
        return given


class JoinForm(NewPasswordForm):
    username = forms.CharField(label="User name", max_length=150, widget=forms.TextInput({"autocomplete": "username"}))

    field_order = ["username"]


class CurrentPasswordForm(Form):
    current = forms.CharField(
        label="Current password", strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )

    def __init__(self, data: Any, *, user: User, **kwargs: Any) -> None:
        super().__init__(data, **kwargs)
        self.user = user

    def clean_current(self) -> None:
        if not self.user.check_password(self.cleaned_data["current"]):
            raise forms.ValidationError("That is not your password.")


class PasswordForm(CurrentPasswordForm, NewPasswordForm):
    field_order = ["current"]


class TwoStepForm(CurrentPasswordForm):
    secret = forms.RegexField(r"^[A-Z2-7]{32}\Z", widget=forms.HiddenInput)
    code = forms.CharField(
        label="Code from the app",
        max_length=20,
        widget=forms.TextInput({"autocomplete": "one-time-code", "inputmode": "numeric"}),
    )

    field_order = ["code"]


class TokenForm(Form):
    name = forms.CharField(label="What it is for", max_length=100)
    days = forms.IntegerField(label="Days until it expires", min_value=1, max_value=MOST_TOKEN_DAYS, initial=TOKEN_DAYS)
    user = forms.ModelChoiceField(
        User.objects.filter(is_active=True),
        label="Acts as",
        required=False,
        empty_label="You",
        help_text="Give a service a user of its own.",
    )
    scopes = forms.MultipleChoiceField(
        label="It may only",
        choices=[(scope, scope_words(scope)) for scope in SCOPES],
        required=False,
        widget=forms.CheckboxSelectMultiple(attrs={"class": "checks"}),
        help_text="With none ticked, it can do all that its user can.",
    )

    def __init__(self, data: Any, *, by: User) -> None:
        super().__init__(data)
        self.by = by
        if not by.is_admin:
            del self.fields["user"]

    def clean(self) -> dict[str, Any]:
        return self.cleaned_data | {"user": self.cleaned_data.get("user") or self.by}
