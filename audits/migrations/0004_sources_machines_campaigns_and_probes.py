import audits.models.campaigns
import django.db.models.deletion
import django.db.models.functions.comparison
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('accounts', '0003_session_backend'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
        ('audits', '0003_new_names'),
    ]

    operations = [
        migrations.CreateModel(
            name='AdvisoryName',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(db_index=True, max_length=400)),
                ('record', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='names', to='audits.advisoryrecord')),
            ],
        ),
        migrations.CreateModel(
            name='Campaign',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=150)),
                ('note', models.TextField(blank=True, max_length=2000)),
                ('deadline', models.DateTimeField()),
                ('sends', models.CharField(choices=[('pull_requests', 'Pull requests, or an issue where there is no patch'), ('issues', 'Issues'), ('reminders', 'Only reminders in the daily summary')], default='pull_requests', max_length=20)),
                ('rule', models.CharField(blank=True, max_length=60)),
                ('subject', models.CharField(blank=True, max_length=130)),
                ('key', models.CharField(blank=True, max_length=80)),
                ('search', models.CharField(blank=True, max_length=300)),
                ('selection', models.JSONField(blank=True, default=dict)),
                ('marker', models.CharField(default=audits.models.campaigns.new_marker, max_length=20)),
                ('started_at', models.DateTimeField(blank=True, null=True)),
                ('ended_at', models.DateTimeField(blank=True, null=True)),
                ('refresh_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('created_by', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Cleanup',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('deployment', 'Deployment'), ('layer_file', 'Layer File'), ('organization', 'Organization'), ('import', 'Import'), ('evaluation', 'Evaluation'), ('storage', 'Storage')], max_length=20)),
                ('row_id', models.PositiveBigIntegerField(null=True)),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='ClosedFailure',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('reason', models.TextField(max_length=2000)),
                ('closed_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('closed_by', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('deployment', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='closed_failures', to='audits.deployment')),
                ('evidence', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='audits.evidence')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('deployment', 'evidence'), name='one_closing_of_a_failure')],
            },
        ),
        migrations.CreateModel(
            name='Discovery',
            fields=[
                ('deployment', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='discovery', serialize=False, to='audits.deployment')),
                ('team_from', models.CharField(choices=[('person', 'a person'), ('manifest', 'execmap.yaml'), ('codeowners', 'CODEOWNERS'), ('forge', "the forge's teams"), ('topic', 'a topic'), ('default', "the source's default")], db_index=True, default='person', max_length=10)),
                ('unknown_owners', models.JSONField(default=list)),
                ('gone_at', models.DateTimeField(blank=True, db_index=True, null=True)),
                ('retired_from', models.CharField(blank=True, max_length=10)),
                ('is_kept', models.BooleanField(default=False)),
                ('pushed_commits', models.JSONField(default=list)),
            ],
            options={
                'verbose_name_plural': 'discoveries',
            },
        ),
        migrations.CreateModel(
            name='Machine',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('system', models.CharField(choices=[('linux', 'Linux'), ('macos', 'macOS'), ('windows', 'Windows')], default='linux', max_length=10)),
                ('token_digest', models.CharField(max_length=64, unique=True)),
                ('enrolled_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('last_seen_at', models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ('removed_at', models.DateTimeField(blank=True, null=True)),
                ('problems', models.JSONField(blank=True, default=list)),
                ('enrolled_with', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='machines', to='accounts.token')),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='machines', to='accounts.team')),
            ],
        ),
        migrations.CreateModel(
            name='PlannedFile',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('path', models.CharField(max_length=500)),
                ('text', models.TextField(blank=True)),
                ('sha256', models.CharField(max_length=64)),
                ('format', models.CharField(max_length=100)),
                ('status', models.CharField(max_length=20)),
                ('notes', models.JSONField(blank=True, default=list)),
                ('planned_by', models.CharField(max_length=150)),
                ('planned_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('preview_started_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('previewed_to', models.PositiveBigIntegerField(blank=True, default=0, null=True)),
            ],
            options={
                'ordering': ['path', 'id'],
            },
        ),
        migrations.CreateModel(
            name='ProbeRun',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('setup', models.CharField(max_length=64)),
                ('version', models.CharField(max_length=60)),
                ('system', models.CharField(max_length=10)),
                ('finished_at', models.DateTimeField(null=True)),
                ('runners', models.JSONField(default=list)),
                ('lease', models.UUIDField(null=True, unique=True)),
                ('leased_until', models.DateTimeField(null=True)),
                ('runner', models.CharField(blank=True, max_length=64)),
                ('revision', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='audits.revision')),
                ('token', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='accounts.token')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('version', 'system', 'setup'), name='one_run_of_a_setup')],
            },
        ),
        migrations.CreateModel(
            name='Source',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.SlugField(max_length=80, unique=True)),
                ('kind', models.CharField(choices=[('github', 'GitHub'), ('gitlab', 'GitLab'), ('gitea', 'Gitea or Forgejo'), ('git', 'A list of Git addresses')], default='git', max_length=10)),
                ('urls', models.JSONField(blank=True, default=list)),
                ('adds_teams', models.BooleanField(default=False)),
                ('include', models.JSONField(blank=True, default=list)),
                ('exclude', models.JSONField(blank=True, default=list)),
                ('encrypted_token', models.TextField(blank=True, default='')),
                ('token_variable', models.CharField(blank=True, default='', max_length=100)),
                ('encrypted_write_token', models.TextField(blank=True, default='')),
                ('write_token_variable', models.CharField(blank=True, default='', max_length=100)),
                ('is_active', models.BooleanField(default=True)),
                ('interval_minutes', models.PositiveIntegerField(default=60)),
                ('next_sync_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('claimed_until', models.DateTimeField(default=django.utils.timezone.now)),
                ('slowed_until', models.DateTimeField(default=django.utils.timezone.now)),
                ('listed_at', models.DateTimeField(blank=True, null=True)),
                ('error', models.TextField(blank=True, default='')),
                ('default_team', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='accounts.team')),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='RunnerRelease',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('agent', models.CharField(max_length=20, unique=True)),
                ('version', models.CharField(max_length=60)),
                ('system', models.CharField(max_length=10)),
                ('seen_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                'abstract': False,
                'base_manager_name': 'objects',
            },
        ),
        migrations.CreateModel(
            name='Seal',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('model', models.CharField(max_length=60)),
                ('row_id', models.PositiveBigIntegerField()),
                ('before', models.CharField(blank=True, max_length=64)),
                ('after', models.CharField(blank=True, max_length=64)),
                ('event_number', models.PositiveBigIntegerField(db_index=True, null=True)),
            ],
            options={
                'ordering': ['id'],
                'indexes': [models.Index(fields=['model', 'row_id', 'id'], name='seals_of_a_row')],
            },
        ),
        migrations.CreateModel(
            name='CampaignItem',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('logged_status', models.CharField(choices=[('open', 'Open'), ('fixed', 'Fixed'), ('accepted', 'Accepted'), ('retired', 'Retired'), ('no_longer_applies', 'No longer applies')], default='open', max_length=20)),
                ('changed_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('campaign', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='items', to='audits.campaign')),
                ('deployment', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='audits.deployment')),
                ('faulty_audit', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='audits.audit')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('campaign', 'deployment'), name='one_item_for_a_deployment')],
            },
        ),
        migrations.CreateModel(
            name='ManagedFile',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('path', models.CharField(max_length=500)),
                ('sha256', models.CharField(db_index=True, max_length=64)),
                ('kept_sha256', models.CharField(db_index=True, max_length=64)),
                ('machine', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='managed_files', to='audits.machine')),
            ],
            options={
                'ordering': ['path'],
            },
        ),
        migrations.CreateModel(
            name='PreviewRow',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('meets', 'Meets it already'), ('would_meet', 'Would meet'), ('would_stop', 'Would stop meeting'), ('short', 'Would still not meet'), ('failed', 'Could not be previewed'), ('closes', 'Closes'), ('opens', 'Opens'), ('allow', 'Allow rule'), ('ask', 'Ask rule'), ('deny', 'Deny rule'), ('hook', 'Hook'), ('server', 'Tool server'), ('host', 'Allowed host')], max_length=10)),
                ('what', models.CharField(blank=True, max_length=500)),
                ('deployment', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='audits.deployment')),
                ('plan', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='rows', to='audits.plannedfile')),
            ],
            options={
                'indexes': [models.Index(fields=['plan', 'kind'], name='rows_of_a_preview')],
            },
        ),
        migrations.CreateModel(
            name='Repository',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=400)),
                ('key', models.CharField(default='', max_length=500)),
                ('place', models.CharField(db_index=True, default='', max_length=500)),
                ('other_place', models.CharField(blank=True, db_index=True, default='', max_length=500)),
                ('former_place', models.CharField(blank=True, db_index=True, default='', max_length=500)),
                ('listing', models.JSONField(default=dict)),
                ('listed_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('status', models.CharField(choices=[('agents', 'With agents'), ('no_agents', 'No agents'), ('failed', 'Failed'), ('waiting', 'Not read yet'), ('excluded', 'Excluded'), ('gone', 'No longer listed')], default='waiting', max_length=10)),
                ('error', models.TextField(blank=True, default='')),
                ('commit', models.CharField(blank=True, default='', max_length=64)),
                ('read_with', models.CharField(blank=True, default='', max_length=64)),
                ('synced_at', models.DateTimeField(blank=True, null=True)),
                ('due_at', models.DateTimeField(blank=True, db_index=True, null=True)),
                ('attempts', models.PositiveSmallIntegerField(default=0)),
                ('team', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='accounts.team')),
                ('source', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='repositories', to='audits.source')),
            ],
            options={
                'verbose_name_plural': 'repositories',
                'indexes': [models.Index(fields=['source', 'key'], name='repositories_by_key'), models.Index(fields=['status', 'name'], name='repositories_by_status')],
                'constraints': [models.UniqueConstraint(condition=models.Q(('key', ''), _negated=True), fields=('source', 'key'), name='one_row_of_a_key')],
            },
        ),
        migrations.CreateModel(
            name='SharedAnswers',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('for_ci', models.BooleanField(default=False)),
                ('answers_json', models.TextField(default='{}')),
                ('team', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='accounts.team')),
                ('source', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='audits.source')),
            ],
            options={
                'verbose_name_plural': 'shared answers',
                'constraints': [models.UniqueConstraint(django.db.models.functions.comparison.Coalesce('team', 0, output_field=models.IntegerField()), django.db.models.functions.comparison.Coalesce('source', 0, output_field=models.IntegerField()), models.F('for_ci'), name='one_set_of_answers_in_a_scope')],
            },
        ),
        migrations.CreateModel(
            name='CampaignTicket',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('previewed_from', models.CharField(blank=True, max_length=64)),
                ('kind', models.CharField(blank=True, choices=[('pull_request', 'Pull request'), ('issue', 'Issue')], max_length=20)),
                ('is_public', models.BooleanField(default=True)),
                ('title', models.TextField(blank=True)),
                ('body', models.TextField(blank=True)),
                ('files_json', models.TextField(default='[]')),
                ('remark', models.TextField(blank=True)),
                ('digest', models.CharField(blank=True, max_length=64)),
                ('confirmed_digest', models.CharField(blank=True, max_length=64)),
                ('sent_digest', models.CharField(blank=True, max_length=64)),
                ('round', models.PositiveSmallIntegerField(default=1)),
                ('sent_kind', models.CharField(blank=True, choices=[('pull_request', 'Pull request'), ('issue', 'Issue')], max_length=20)),
                ('number', models.PositiveBigIntegerField(blank=True, null=True)),
                ('url', models.TextField(blank=True)),
                ('state', models.CharField(blank=True, max_length=10)),
                ('error', models.TextField(blank=True)),
                ('due_at', models.DateTimeField(blank=True, db_index=True, default=django.utils.timezone.now, null=True)),
                ('claimed_until', models.DateTimeField(default=django.utils.timezone.now)),
                ('attempts', models.PositiveSmallIntegerField(default=0)),
                ('campaign', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='tickets', to='audits.campaign')),
                ('repository', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='audits.repository')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('campaign', 'repository'), name='one_ticket_for_a_repository')],
            },
        ),
        migrations.AlterModelOptions(
            name='advisorypackage',
            options={'base_manager_name': 'objects'},
        ),
        migrations.AlterModelOptions(
            name='advisoryrecord',
            options={'base_manager_name': 'objects'},
        ),
        migrations.AlterModelOptions(
            name='attachmentcontent',
            options={'base_manager_name': 'objects'},
        ),
        migrations.AlterModelOptions(
            name='ownkind',
            options={'base_manager_name': 'objects'},
        ),
        migrations.AlterModelOptions(
            name='posture',
            options={'base_manager_name': 'objects'},
        ),
        migrations.AlterModelOptions(
            name='ruling',
            options={'base_manager_name': 'objects'},
        ),
        migrations.RemoveConstraint(
            model_name='layerfile',
            name='one_layer_file_in_a_team',
        ),
        migrations.RemoveConstraint(
            model_name='layerfile',
            name='one_layer_file_in_the_organization',
        ),
        migrations.AddField(
            model_name='acceptance',
            name='about',
            field=models.JSONField(blank=True, default=None, null=True),
        ),
        migrations.AddField(
            model_name='baselineversion',
            name='needs_observed',
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name='contribution',
            name='place',
            field=models.CharField(blank=True, default='', max_length=10),
        ),
        migrations.AddField(
            model_name='contribution',
            name='questions',
            field=models.TextField(db_default='{}', default='{}'),
        ),
        migrations.AddField(
            model_name='audit',
            name='baseline_version',
            field=models.PositiveIntegerField(default=1),
        ),
        migrations.AddField(
            model_name='deployment',
            name='baseline_version',
            field=models.PositiveIntegerField(default=1),
        ),
        migrations.AddField(
            model_name='deployment',
            name='job',
            field=models.CharField(blank=True, db_default='', default='', max_length=500),
        ),
        migrations.AddField(
            model_name='deployment',
            name='place',
            field=models.CharField(choices=[('repository', 'Repository'), ('ci', 'CI job'), ('machine', 'Machine')], db_default='repository', default='repository', max_length=10),
        ),
        migrations.AddField(
            model_name='deployment',
            name='pushed_from',
            field=models.CharField(blank=True, db_default='', db_index=True, default='', max_length=500),
        ),
        migrations.AddField(
            model_name='evaluation',
            name='analysis_stamp',
            field=models.CharField(blank=True, default='', max_length=64),
        ),
        migrations.AddField(
            model_name='evaluation',
            name='first_verdict',
            field=models.CharField(blank=True, default='', max_length=20),
        ),
        migrations.AddField(
            model_name='evaluation',
            name='read_again_at',
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name='evaluation',
            name='words',
            field=models.JSONField(blank=True, default=dict),
        ),
        migrations.AddField(
            model_name='evidence',
            name='agent_version',
            field=models.CharField(blank=True, db_default='', default='', max_length=60),
        ),
        migrations.AddField(
            model_name='evidence',
            name='setup',
            field=models.CharField(blank=True, db_default='', db_index=True, default='', max_length=64),
        ),
        migrations.AddField(
            model_name='evidence',
            name='system',
            field=models.CharField(blank=True, db_default='', default='', max_length=10),
        ),
        migrations.AddField(
            model_name='finding',
            name='became',
            field=models.CharField(blank=True, db_default='', default='', max_length=80),
        ),
        migrations.AddField(
            model_name='finding',
            name='has_chosen_date',
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name='finding',
            name='ticket_url',
            field=models.URLField(blank=True, db_default='', default='', max_length=500),
        ),
        migrations.AddField(
            model_name='import',
            name='tabs_left_out',
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name='layerfile',
            name='place',
            field=models.CharField(choices=[('repository', 'Repository'), ('ci', 'CI job'), ('machine', 'Machine')], db_default='repository', default='repository', max_length=10),
        ),
        migrations.AddField(
            model_name='layerfile',
            name='replaces_wider',
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name='layerfile',
            name='sha256',
            field=models.CharField(blank=True, db_default='', default='', max_length=64),
        ),
        migrations.AddField(
            model_name='posture',
            name='agent_version',
            field=models.CharField(db_default='', default='', max_length=60),
        ),
        migrations.AddField(
            model_name='posture',
            name='setup',
            field=models.CharField(db_default='', db_index=True, default='', max_length=64),
        ),
        migrations.AddField(
            model_name='revisionfile',
            name='folder',
            field=models.TextField(blank=True, default=''),
        ),
        migrations.AddField(
            model_name='software',
            name='blocked',
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name='software',
            name='file',
            field=models.TextField(blank=True, default=''),
        ),
        migrations.AddField(
            model_name='software',
            name='kind',
            field=models.CharField(default='package', max_length=20),
        ),
        migrations.AddField(
            model_name='software',
            name='line',
            field=models.PositiveIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name='software',
            name='name',
            field=models.TextField(default=''),
        ),
        migrations.AddField(
            model_name='software',
            name='outcome',
            field=models.CharField(blank=True, default='cannot_tell', max_length=20),
        ),
        migrations.AddField(
            model_name='software',
            name='reason',
            field=models.TextField(default=''),
        ),
        migrations.AddField(
            model_name='software',
            name='search_text',
            field=models.TextField(default=''),
        ),
        migrations.AddField(
            model_name='software',
            name='version',
            field=models.TextField(blank=True, default=''),
        ),
        migrations.AddField(
            model_name='target',
            name='claimed_until',
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AddField(
            model_name='target',
            name='disabled_because',
            field=models.CharField(blank=True, default='', max_length=200),
        ),
        migrations.AddField(
            model_name='target',
            name='failing_since',
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name='target',
            name='slowed_until',
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name='total',
            name='place',
            field=models.CharField(blank=True, default='', max_length=10),
        ),
        migrations.AddField(
            model_name='total',
            name='questions',
            field=models.TextField(db_default='{}', default='{}'),
        ),
        migrations.AlterField(
            model_name='audit',
            name='trigger',
            field=models.CharField(choices=[('schedule', 'Fell due'), ('revision', 'New revision'), ('details', 'Tier or lifecycle'), ('evidence', 'Evidence'), ('ruling', 'Ruling'), ('acceptance', 'Acceptance'), ('expiry', 'Expiry'), ('inherited', 'Inherited change'), ('catalog', 'Catalog or baseline'), ('analysis', 'Read again'), ('advisory', 'Advisory'), ('silence', 'Pushes'), ('request', 'Asked for')], max_length=20),
        ),
        migrations.AlterField(
            model_name='auditrequest',
            name='trigger',
            field=models.CharField(choices=[('schedule', 'Fell due'), ('revision', 'New revision'), ('details', 'Tier or lifecycle'), ('evidence', 'Evidence'), ('ruling', 'Ruling'), ('acceptance', 'Acceptance'), ('expiry', 'Expiry'), ('inherited', 'Inherited change'), ('catalog', 'Catalog or baseline'), ('analysis', 'Read again'), ('advisory', 'Advisory'), ('silence', 'Pushes'), ('request', 'Asked for')], max_length=20),
        ),
        migrations.AlterField(
            model_name='software',
            name='package',
            field=models.CharField(blank=True, max_length=400),
        ),
        migrations.AddIndex(
            model_name='software',
            index=models.Index(fields=['package', 'version', 'blocked', 'id'], name='software_by_version'),
        ),
        migrations.AddConstraint(
            model_name='layerfile',
            constraint=models.UniqueConstraint(fields=('team', 'layer', 'path', 'place'), name='one_layer_file_in_a_team'),
        ),
        migrations.AddConstraint(
            model_name='layerfile',
            constraint=models.UniqueConstraint(condition=models.Q(('team', None)), fields=('layer', 'path', 'place'), name='one_layer_file_in_the_organization'),
        ),
        migrations.AddField(
            model_name='deployment',
            name='machine',
            field=models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='deployments', to='audits.machine'),
        ),
        migrations.AddField(
            model_name='deployment',
            name='repository',
            field=models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='deployments', to='audits.repository'),
        ),
    ]
