AWSTemplateFormatVersion: "2010-09-09"
Description: The two instance profiles that evtcefr's cluster.yaml names. Ray itself makes none for workers.

Parameters:
  Bucket:
    Type: String
    Description: The S3 bucket for data, runs and labels.

Resources:
  BucketAccess:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:ListBucket, s3:GetBucketLocation]
            Resource: { "Fn::Sub": "arn:${AWS::Partition}:s3:::${Bucket}" }
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
            Resource: { "Fn::Sub": "arn:${AWS::Partition}:s3:::${Bucket}/*" }

  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: ec2.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns: [{ Ref: BucketAccess }]

  # The head starts and ends the workers: it looks up their image, and hands them their role.
  HeadRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: ec2.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns:
        - Ref: BucketAccess
        - "Fn::Sub": "arn:${AWS::Partition}:iam::aws:policy/AmazonEC2FullAccess"
      Policies:
        - PolicyName: start-workers
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: iam:PassRole
                Resource: { "Fn::GetAtt": [WorkerRole, Arn] }
              - Effect: Allow
                Action: ssm:GetParameters
                Resource: { "Fn::Sub": "arn:${AWS::Partition}:ssm:*::parameter/aws/service/deeplearning/*" }

  WorkerProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: { InstanceProfileName: evtcefr-worker, Roles: [{ Ref: WorkerRole }] }
  HeadProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: { InstanceProfileName: evtcefr-head, Roles: [{ Ref: HeadRole }] }
