from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("audits", "0013_sealed_relations")]

    # The tables keep their names.
    operations = [
        migrations.AlterModelTable("Attempt", "audits_attempt"),
        migrations.AlterModelTable("Cell", "audits_cell"),
        migrations.RenameModel("Attempt", "DeliveryAttempt"),
        migrations.RenameModel("Cell", "PostureCell"),
    ]
